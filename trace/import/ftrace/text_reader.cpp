#include "trace/import/ftrace/text_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "trace/import/ftrace/line.h"
#include "trace/import/ftrace/other_tools.h"
#include "trace/import/importer.h"
#include "trace/import/text.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::ftrace {
namespace {

std::string_view bare(std::string_view line) {
  // Text that was cut out of a script in an old HTML report.
  constexpr std::string_view kContinuation = "\\n\\";
  line = without_byte_order_mark(line);
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (line.ends_with(kContinuation)) line.remove_suffix(kContinuation.size());
  return line;
}

/// True if the body ends in a last field that can have no more digits.
bool is_surely_whole(std::string_view body) {
  constexpr size_t kDigits = 3;
  const std::string_view before = body.substr(0, body.size() - std::min(body.size(), kDigits));
  return before.ends_with(" next_prio=") || before.ends_with(" target_cpu=");
}

}  // namespace

void TextReader::parse(std::string_view text) {
  while (!text.empty()) {
    const size_t end = text.find('\n');
    const std::string_view piece = text.substr(0, end);
    if (partial_line_.size() + piece.size() > kMaxLineSize) {
      throw Refusal(fmt::format("line {} of the systrace text is over the limit of {} MiB",
                                lines_ + 1, kMaxLineSize >> 20));
    }
    if (end == std::string_view::npos) {
      partial_line_ += piece;
      return;
    }
    read_line(partial_line_.empty() ? piece : partial_line_.append(piece));
    partial_line_.clear();
    text.remove_prefix(end + 1);
  }
}

void TextReader::finish() {
  Health& health = timeline_.health();
  // An editor may have dropped the last newline. The header's count tells that from a cut.
  const std::string_view last = trim_left(bare(partial_line_));
  if (!last.empty() && !last.starts_with('#')) {
    const auto event = parse_line(last);
    const bool is_last = events_ + 1 >= promised_events_;
    if (event && !event->body.empty() && (is_last || is_surely_whole(event->body))) {
      read_line(last);
    } else {
      health.cut_off = true;
    }
  }
  partial_line_.clear();
  if (events_ + strange_lines_ < promised_events_) health.cut_off = true;
}

void TextReader::read_line(std::string_view line) {
  ++lines_;
  timeline_.budget().earn(line.size());
  line = bare(line);
  if (line.starts_with('#')) {
    read_comment(line);
  } else if (auto event = parse_line(line)) {
    ++events_;
    restore_kernel_text(*event, body_);
    interpreter_.add(*event);
  } else {
    read_other(trim_left(line));
  }
}

void TextReader::read_comment(std::string_view text) {
  take_until(text, "entries-in-buffer/entries-written: ");
  const auto kept = number<uint64_t>(take_until(text, "/"));
  const auto written = number<uint64_t>(take_until(text, " "));
  if (!kept || !written) return;
  promised_events_ += *kept;
  if (*written > *kept) timeline_.health()[Stat::overwritten_events] += *written - *kept;
}

void TextReader::read_other(std::string_view line) {
  if (line.empty()) return;
  if (line.starts_with('#')) {
    read_comment(line);
  } else if (line.starts_with("CPU:") &&
             (line.ends_with("EVENTS]") || line.ends_with("EVENTS DROPPED]"))) {
    // "CPU:1 [LOST 25 EVENTS]" or trace-cmd's "CPU:1 [25 EVENTS DROPPED]". The number may be
    // unknown.
    take_until(line, line.ends_with("EVENTS]") ? "[LOST " : "[");
    timeline_.health()[Stat::dropped_events] += number<uint64_t>(take_until(line, " ")).value_or(1);
  } else if (events_ > 0 || promised_events_ > 0) {
    // What stands above the trace is a tool's banner.
    ++strange_lines_;
    timeline_.health().skip("unparsed_lines");
  }
}

}  // namespace jitprobe::trace::ftrace
