// Picks values out of the text that the kernel prints.
#pragma once

#include <optional>
#include <string_view>

#include "trace/import/text.h"

namespace jitprobe::trace::ftrace {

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
