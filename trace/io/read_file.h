// Where traces come from: files, pipes and standard input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "trace/model/sink.h"

namespace jitprobe::trace {

/// Told the bytes read so far and, unless the trace is a stream, how many there are.
using OnProgress = std::function<void(uint64_t done, std::optional<uint64_t> total)>;

/// Feeds the trace at `path` to `sink`; "-" is standard input. Throws if it can't be read or is not
/// a trace. Show the user the warnings() of the result.
Health read_file(const std::filesystem::path& path, Sink& sink, const OnProgress& on_progress = {});

/// The same, but it may leave out the hits. It is much quicker, and misses damaged events.
Health read_totals(const std::filesystem::path& path, Sink& sink);

}  // namespace jitprobe::trace
