#include "trace/import/ftrace/line.h"

#include "trace/import/text.h"

namespace jitprobe::trace::ftrace {
namespace {

constexpr size_t kNone = std::string_view::npos;
/// Far more than the columns on either side of a line's CPU. It keeps each try at a "[" short.
constexpr size_t kColumnsSize = 64;

std::optional<int64_t> parse_time(std::string_view text) {
  constexpr int64_t kPerSecond = 1'000'000'000;
  constexpr size_t kDecimals = 9;
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const auto seconds = number<uint64_t>(take_until(text, "."));
  text = text.substr(0, kDecimals);
  const auto fraction = number<uint32_t>(text);
  if (!seconds || !fraction || *seconds >= INT64_MAX / kPerSecond) return std::nullopt;
  int64_t time = *fraction;
  for (size_t i = text.size(); i < kDecimals; ++i) time *= 10;
  time += static_cast<int64_t>(*seconds) * kPerSecond;
  return is_negative ? -time : time;
}

/// "NAME-TID (TGID)"
bool parse_task(std::string_view text, KernelEvent& event) {
  text = trim_right(text);
  if (text.ends_with(')')) {
    const size_t open = text.rfind('(');
    if (open == kNone) return false;
    event.tgid = number<uint32_t>(trim_left(text.substr(open + 1, text.size() - open - 2)));
    text = trim_right(text.substr(0, open));
  }
  const size_t dash = text.rfind('-');
  const auto tid = dash == kNone ? std::nullopt : number<uint32_t>(text.substr(dash + 1));
  if (!tid) return false;
  event.tid = *tid;
  event.comm = trim_left(text.substr(0, dash));
  if (event.comm == "<...>") event.comm = {};
  return true;
}

/// perf's "NAME TID" or "NAME TGID/TID", whose events are named "SYSTEM:EVENT".
bool parse_perf_task(std::string_view text, std::string_view& message, KernelEvent& event) {
  text = trim(text);
  const size_t blank = text.rfind(' ');
  const size_t colon = message.find_first_of(": ");
  if (blank == kNone || colon == kNone || message.substr(colon).starts_with(": ") ||
      message[colon] != ':') {
    return false;
  }
  std::string_view ids = text.substr(blank + 1);
  if (ids.find('/') != kNone) event.tgid = number<uint32_t>(take_until(ids, "/"));
  // A thread that is exiting has none.
  const auto tid = ids == "-1" ? 0 : number<uint32_t>(ids);
  if (!tid) return false;
  event.tid = *tid;
  event.comm = trim_right(text.substr(0, blank));
  message.remove_prefix(colon + 1);
  return true;
}

/// "EVENT: BODY". Some events, such as system calls, print no name and colon.
void parse_message(std::string_view text, KernelEvent& event) {
  const size_t end = text.find_first_of(": ");
  if (end == kNone || text[end] != ':') {
    event.body = text;
    return;
  }
  event.name = text.substr(0, end);
  event.body = text.substr(end + 1);
  if (event.body.starts_with(' ')) event.body.remove_prefix(1);
  // trace-cmd pads the name.
  if (event.name != kMarkerEvent) event.body = trim_left(event.body);
  // What converters and old kernels call a marker.
  if (event.name != "print" && event.name != "0") return;
  event.name = kMarkerEvent;
  std::string_view rest = event.body;
  const std::string_view writer = take_until(rest, ": ");
  const bool is_address =
      writer.starts_with("0x") && writer.find_first_not_of("0123456789abcdef", 2) == kNone;
  if (!rest.empty() && (is_address || writer == kMarkerEvent)) event.body = rest;
}

std::optional<KernelEvent> parse_around(std::string_view line, size_t bracket) {
  std::string_view columns = line.substr(bracket + 1, kColumnsSize);
  const size_t colon = columns.find(':');
  if (colon == kNone) return std::nullopt;
  columns = columns.substr(0, colon);
  const auto cpu = number<uint32_t>(take_until(columns, "]"));
  const size_t last_blank = columns.find_last_of(" \t");
  if (!cpu || last_blank == kNone) return std::nullopt;
  const auto time = parse_time(columns.substr(last_blank + 1));
  if (!time) return std::nullopt;
  KernelEvent event = {
      .time = *time, .cpu = *cpu, .flag_text = trim(columns.substr(0, last_blank))};
  if (event.flag_text.find(' ') != kNone) return std::nullopt;
  const std::string_view task = line.substr(0, bracket);
  std::string_view message = trim_left(line.substr(bracket + 1 + colon + 1));
  if (!parse_perf_task(task, message, event) && !parse_task(task, event)) return std::nullopt;
  parse_message(message, event);
  return event;
}

}  // namespace

std::optional<KernelEvent> parse_line(std::string_view line) {
  // A name may hold anything, brackets too, so each is tried as the CPU's.
  constexpr int kMaxTries = 32;
  size_t bracket = line.find('[');
  for (int i = 0; i < kMaxTries && bracket != kNone; ++i) {
    if (auto event = parse_around(line, bracket)) return event;
    bracket = line.find('[', bracket + 1);
  }
  return std::nullopt;
}

}  // namespace jitprobe::trace::ftrace
