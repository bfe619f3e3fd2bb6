// Picks values out of the text that the kernel prints.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace jitprobe::trace::ftrace {

inline std::string_view trim_left(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  return text;
}

inline std::string_view trim_right(std::string_view text) {
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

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

/// The `key=value` pairs of an event's body. Names may hold spaces and what looks like a key, so
/// read from the last pair to the first: each read removes its pair and all that follows.
class Fields {
 public:
  explicit Fields(std::string_view body) : rest_(body) {}

  /// `key` includes its "=". The value is all that is left after it.
  std::optional<std::string_view> text(std::string_view key) {
    size_t at = rest_.rfind(key);
    while (at != std::string_view::npos && at > 0 && rest_[at - 1] != ' ') {
      at = rest_.rfind(key, at - 1);
    }
    if (at == std::string_view::npos) return std::nullopt;
    const std::string_view value = rest_.substr(at + key.size());
    rest_ = rest_.substr(0, at == 0 ? 0 : at - 1);
    return value;
  }

  std::string_view word(std::string_view key) {
    std::string_view value = text(key).value_or("");
    return take_until(value, " ");
  }

  template <typename T>
  std::optional<T> integer(std::string_view key) {
    return number<T>(word(key));
  }

  /// The value of the body's first pair, up to the pairs that were read.
  std::string_view first(std::string_view key) const {
    return rest_.starts_with(key) ? rest_.substr(key.size()) : std::string_view();
  }

 private:
  std::string_view rest_;
};

}  // namespace jitprobe::trace::ftrace
