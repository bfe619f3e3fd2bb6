// The options --since and --until.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace jitprobe::cli {

/// Nanoseconds from the trace's start. Both ends belong to it.
struct TimeSpan {
  std::optional<int64_t> since;
  std::optional<int64_t> until;
};

/// Each is a number and s, ms, us or ns. A bare number is seconds, as `print` shows them. Throws
/// UsageError.
TimeSpan parse_time_span(const std::optional<std::string>& since,
                         const std::optional<std::string>& until);

}  // namespace jitprobe::cli
