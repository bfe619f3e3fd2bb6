// V8's .cpuprofile, as `node --cpu-prof`, Deno and Chrome's DevTools write it.
#pragma once

#include <memory>
#include <string_view>

#include "trace/import/importer.h"

namespace jitprobe::trace::json {

bool is_cpu_profile(std::string_view start);
std::unique_ptr<Importer> make_cpu_profile_parser(Sink& sink, const Origin& origin);

}  // namespace jitprobe::trace::json
