#include "printer/escape.h"

#include <fmt/format.h>

#include <cstdint>
#include <iterator>

namespace jitprobe {
namespace {

/// C0 and C1 controls, and the characters that reorder the text around them.
bool is_control(std::string_view character) {
  if (character.size() == 1) return character < " " || character == "\x7f";
  return character < "\xc2\xa0" || (character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
         (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9");
}

void append_text(std::string& out, std::string_view text, bool quoted) {
  while (!text.empty()) {
    const char first = text.front();
    size_t size = 1;
    if (first >= ' ' && first <= '~') {
      if (quoted && (first == '"' || first == '\\')) out += '\\';
      out += first;
    } else if (first == '\n' || first == '\t') {
      out += first == '\n' ? "\\n" : "\\t";
    } else if (const size_t valid = utf8_character_size(text);
               valid > 0 && !is_control(text.substr(0, valid))) {
      size = valid;
      out += text.substr(0, size);
    } else {
      fmt::format_to(std::back_inserter(out), "\\x{:02x}", static_cast<uint8_t>(first));
    }
    text.remove_prefix(size);
  }
}

}  // namespace

size_t utf8_character_size(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t size = 2 + static_cast<size_t>(lead >= 0xe0) + static_cast<size_t>(lead >= 0xf0);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return 0;
  uint32_t code = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return overlong || surrogate || code > 0x10ffff ? 0 : size;
}

void append_escaped(std::string& out, std::string_view text) { append_text(out, text, false); }

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  append_text(out, text, true);
  out += '"';
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const bool is_printable = text[0] >= ' ' && text[0] <= '~';
    const std::string_view character = text.substr(0, is_printable ? 1 : utf8_character_size(text));
    if (is_printable) {
      if (text[0] == '"' || text[0] == '\\') out += '\\';
      out += text[0];
    } else if (text[0] == '\n') {
      out += "\\n";  // Perfetto parts the lines of a trace's text only at this form.
    } else if (character.empty()) {
      out += "\\ufffd";
    } else if (is_control(character)) {
      uint32_t code = character[0] & (character.size() == 1 ? 0x7f : 0x1f);
      for (const char next : character.substr(1)) code = code << 6 | (next & 0x3f);
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", code);
    } else {
      out += character;
    }
    text.remove_prefix(character.empty() ? 1 : character.size());
  }
  out += '"';
}

}  // namespace jitprobe
