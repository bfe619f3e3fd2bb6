// The numbers of a JSON trace, from their text. Each is null for text that is not one.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace jitprobe::trace::json {

template <typename Integer>
std::optional<Integer> exact_integer(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Also of "7.0". Ids past 63 bits become negative.
std::optional<int64_t> integer(std::string_view text);
std::optional<double> real(std::string_view text);
/// Of microseconds, to the nearest. Exact where a double is not, as for times since 1970.
std::optional<int64_t> nanoseconds(std::string_view text);

}  // namespace jitprobe::trace::json
