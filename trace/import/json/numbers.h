// The numbers of a JSON trace, from their text. Each is null for text that is not one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/import/text.h"

namespace jitprobe::trace::json {

/// Also of "7.0". Ids past 63 bits become negative.
std::optional<int64_t> integer(std::string_view text);
std::optional<double> real(std::string_view text);
/// Of microseconds, to the nearest. Exact where a double is not, as for times since 1970.
std::optional<int64_t> nanoseconds(std::string_view text);

}  // namespace jitprobe::trace::json
