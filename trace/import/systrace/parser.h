// Systrace text: plain, compressed by atrace, or inside an HTML report.
#pragma once

#include <memory>
#include <string_view>

#include "trace/import/importer.h"

namespace jitprobe::trace::systrace {

bool recognizes(std::string_view start);
std::unique_ptr<Importer> make_parser(Sink& sink, const Origin& origin);

bool recognizes_compressed(std::string_view start);
std::unique_ptr<Importer> make_compressed_parser(Sink& sink, const Origin& origin);

bool recognizes_html(std::string_view start);
std::unique_ptr<Importer> make_html_parser(Sink& sink, const Origin& origin);

}  // namespace jitprobe::trace::systrace
