// Users' text, made harmless for a terminal.
#pragma once

#include <string>
#include <string_view>

namespace jitprobe {

/// Appends `text` with control characters and invalid UTF-8 written as \n, \t or \x1b.
void append_escaped(std::string& out, std::string_view text);

/// The same between double quotes, with quotes and backslashes escaped too.
void append_quoted(std::string& out, std::string_view text);

/// A JSON string that is harmless in a terminal too. Invalid UTF-8 becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

inline std::string escaped(std::string_view text) {
  std::string out;
  append_escaped(out, text);
  return out;
}

/// The size of the valid UTF-8 character that `text` starts with, or 0.
size_t utf8_character_size(std::string_view text);

}  // namespace jitprobe
