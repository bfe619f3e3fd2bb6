// Markers as people type them.
#include <fmt/core.h>
#include <jitprobe/wasm_markers.h>

#include <charconv>

#include "printer/escape.h"

namespace jitprobe {
namespace {

/// A list that comes from a file brings along its byte order mark, padding and line ends.
std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw Exception(fmt::format("marker '{}': {}", escaped(text), cause));
}

}  // namespace

Marker parse_marker(std::string_view text) {
  Marker marker;
  std::string_view digits = text;
  if (const size_t equals = text.rfind('='); equals != std::string_view::npos) {
    marker.name = trimmed(text.substr(0, equals));
    if (marker.name.empty()) refuse(text, "there is no name before '='; write ID or NAME=ID");
    digits = text.substr(equals + 1);
  }
  digits = trimmed(digits);

  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), marker.id, hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument || end != digits.end()) {
    refuse(text, "the id is not a number; write ID or NAME=ID, with an ID like 4097 or 0x1001");
  }
  if (error != std::errc()) refuse(text, "the id has more than 32 bits; the largest is 0xffffffff");
  return marker;
}

}  // namespace jitprobe
