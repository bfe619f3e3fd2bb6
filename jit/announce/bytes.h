// Building binary formats in a string, in this machine's byte order.
#pragma once

#include <string>
#include <type_traits>

namespace jitprobe::announce {

/// Each value takes as many bytes as its type.
template <typename... Values>
  requires(std::has_unique_object_representations_v<Values> && ...)
void put(std::string& out, const Values&... values) {
  (out.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

/// With its NUL.
inline void put_text(std::string& out, const std::string& text) {
  out.append(text.c_str(), text.size() + 1);
}

}  // namespace jitprobe::announce
