// How much room UTF-8 takes.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace jitprobe {

constexpr bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

inline size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

/// In a terminal's cells, of which fmt knows that some characters take two. Escape the text first.
inline size_t width_of(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) return text.size();
  return (2 * text.size()) - fmt::formatted_size("{:{}}", text, text.size());
}

}  // namespace jitprobe
