// The numbers of a JSON trace, from their text. Each is null for text that is not one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/import/text.h"

namespace jitprobe::trace::json {

/// The part of `integer` for all but plain digits.
std::optional<int64_t> unusual_integer(std::string_view text);

/// Also of "7.0". Ids past 63 bits keep their bits. Inline, since each event has several.
inline std::optional<int64_t> integer(std::string_view text) {
  if (const auto value = number<uint64_t>(text)) return static_cast<int64_t>(*value);
  return unusual_integer(text);
}

std::optional<double> real(std::string_view text);
/// Of microseconds, to the nearest. Exact where a double is not, as for times since 1970.
std::optional<int64_t> nanoseconds(std::string_view text);

}  // namespace jitprobe::trace::json
