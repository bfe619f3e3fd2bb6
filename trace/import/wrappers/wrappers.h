// Compressed files. Each unpacks as it goes, and feeds the importer that its content calls for.
#pragma once

#include <memory>
#include <string_view>

#include "trace/import/importer.h"

namespace jitprobe::trace {

bool is_gzip(std::string_view start);
bool is_zlib(std::string_view start);
std::unique_ptr<Importer> make_gzip_or_zlib_importer(Sink& sink, const Origin& origin);

bool is_zstd(std::string_view start);
std::unique_ptr<Importer> make_zstd_importer(Sink& sink, const Origin& origin);

bool is_zip(std::string_view start);
std::unique_ptr<Importer> make_zip_importer(Sink& sink, const Origin& origin);

}  // namespace jitprobe::trace
