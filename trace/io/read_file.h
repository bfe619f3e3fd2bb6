// Where traces come from: files, pipes and standard input.
#pragma once

#include <filesystem>

#include "trace/model/sink.h"

namespace jitprobe::trace {

/// Feeds the trace at `path` to `sink`; "-" is standard input. Throws if it can't be read or is not
/// a trace. Show the user the warnings() of the result.
Health read_file(const std::filesystem::path& path, Sink& sink);

/// The same, but it may leave out the hits. It is much quicker, and misses damaged events.
Health read_totals(const std::filesystem::path& path, Sink& sink);

}  // namespace jitprobe::trace
