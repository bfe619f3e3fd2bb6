// Taking text apart, without copying it.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace jitprobe::trace {

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

inline std::string_view trim_left(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  return text;
}

inline std::string_view trim_right(std::string_view text) {
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

inline std::string_view trim(std::string_view text) { return trim_left(trim_right(text)); }

/// Removes the text up to the first `separator`, and that too. Without one, it takes all.
inline std::string_view take_until(std::string_view& text, std::string_view separator) {
  const size_t end = text.find(separator);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + separator.size());
  return taken;
}

/// Nothing unless all of the text is the number.
template <typename T>
std::optional<T> number(std::string_view text, int base = 10) {
  T value{};
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value, base);
  return error == std::errc{} && end == last ? std::optional(value) : std::nullopt;
}

}  // namespace jitprobe::trace
