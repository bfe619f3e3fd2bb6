// OpenHarmony's rawtrace: the kernel's own pages, with the tables that explain them.
#pragma once

#include <memory>
#include <string_view>

#include "trace/import/importer.h"

namespace jitprobe::trace::rawtrace {

bool recognizes(std::string_view start);

std::unique_ptr<Importer> make_importer(Sink& sink, const Origin& origin);

}  // namespace jitprobe::trace::rawtrace
