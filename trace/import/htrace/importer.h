// OpenHarmony's htrace: what its profiler's plugins report, of which we read the kernel's events.
#pragma once

#include <memory>
#include <string_view>

#include "trace/import/importer.h"

namespace jitprobe::trace::htrace {

bool recognizes(std::string_view start);

std::unique_ptr<Importer> make_importer(Sink& sink, const Origin& origin);

}  // namespace jitprobe::trace::htrace
