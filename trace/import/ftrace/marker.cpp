#include "trace/import/ftrace/marker.h"

#include <cstdlib>
#include <string>

#include "trace/import/text.h"

namespace jitprobe::trace::ftrace {
namespace {

using Kind = Marker::Kind;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kOpenHarmonyPrefix = "H:";

/// Not from_chars, which WebAssembly's library lacks for floating point.
std::optional<double> real_number(std::string_view text) {
  if (const auto whole = number<int64_t>(text)) return static_cast<double>(*whole);
  const std::string terminated(text);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
}

/// "M62": a level's letter, and the numbers of tags.
bool is_level(std::string_view field) {
  return field.size() > 1 && std::string_view("DICM").find(field[0]) != kNone &&
         field.find_first_not_of("0123456789", 1) == kNone;
}

/// Moves OpenHarmony's tags from the end of `fields` to the marker.
void take_tags(std::string_view& fields, Marker& marker) {
  if (!fields.starts_with(kOpenHarmonyPrefix)) return;
  for (size_t bar = fields.find('|'); bar != kNone; bar = fields.find('|', bar + 1)) {
    std::string_view rest = fields.substr(bar + 1);
    if (!is_level(take_until(rest, "|"))) continue;
    marker.tags = fields.substr(bar + 1);
    fields = trim_right(fields.substr(0, bar));
    return;
  }
}

/// Reads "name|number", where old OpenHarmony has a space for the bar, and returns the number.
std::string_view take_name(std::string_view fields, Marker& marker) {
  size_t end = fields.find('|');
  if (end == kNone) end = fields.rfind(' ');
  if (end == kNone) return {};
  // Fields may follow the number, unless the name has bars of its own.
  std::string_view rest = fields.substr(end + 1);
  if (fields[end] == '|' && !real_number(take_until(rest, "|"))) end = fields.rfind('|');
  marker.name = trim_right(fields.substr(0, end));
  rest = fields.substr(end + 1);
  return take_until(rest, "|");
}

Kind read_fields(char letter, std::string_view fields, Marker& marker) {
  take_tags(fields, marker);
  switch (letter) {
    case 'B': marker.name = fields; return Kind::begin;
    case 'I': marker.name = fields; return Kind::instant;
    case 'N':
      marker.track = take_until(fields, "|");
      marker.name = fields;
      return Kind::track_instant;
    case 'C': {
      const auto value = real_number(take_name(fields, marker));
      marker.value = value.value_or(0);
      return value ? Kind::counter : Kind::damaged;
    }
    case 'S':
    case 'F':
      marker.cookie = take_name(fields, marker);
      marker.track = marker.name;
      break;
    case 'G':
      marker.track = take_until(fields, "|");
      marker.cookie = take_name(fields, marker);
      break;
    default:
      marker.track = take_until(fields, "|");
      marker.cookie = fields.substr(fields.rfind('|') + 1);
  }
  if (!real_number(marker.cookie)) return Kind::damaged;
  return letter == 'S' || letter == 'G' ? Kind::async_begin : Kind::async_end;
}

}  // namespace

Marker parse_marker(std::string_view text) {
  using namespace std::string_view_literals;
  text = text.substr(0, text.find_last_not_of(" \t\r\n\0"sv) + 1);
  Marker marker;
  const std::string_view letter = take_until(text, "|");
  if (letter.size() != 1 || "BEINCSFGH"sv.find(letter) == kNone) return marker;
  const auto pid = number<uint32_t>(take_until(text, "|"));
  marker.pid = pid.value_or(0);
  if (letter == "E") {
    marker.kind = Kind::end;
  } else {
    marker.kind = pid ? read_fields(letter[0], text, marker) : Kind::damaged;
  }
  return marker;
}

}  // namespace jitprobe::trace::ftrace
