#include "trace/import/json/parser.h"

#include <algorithm>
#include <utility>

#include "trace/import/text.h"

namespace jitprobe::trace::json {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr int kMaxBannerLines = 8;

bool opens_trace(std::string_view text) {
  const size_t second = text.find_first_not_of(kSpace, 1);
  if (text.starts_with('{')) return second != text.npos && text[second] == '"';
  return text.starts_with('[') &&
         (second == text.npos || text[second] == '{' || text[second] == ']');
}

/// The text from its opening bracket on, past a byte-order mark and a banner. Empty if it has none.
std::string_view without_banner(std::string_view text) {
  text = without_byte_order_mark(text);
  for (int lines = 0; lines <= kMaxBannerLines; ++lines) {
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    if (opens_trace(text)) return text;
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.find('\0') != line.npos) break;
    text.remove_prefix(line.size());
  }
  return {};
}

}  // namespace

bool recognizes(std::string_view start) { return !without_banner(start).empty(); }

void Parser::parse(std::span<const std::byte> bytes) {
  std::string_view text = as_text(bytes);
  // The first bytes are those that were recognized.
  if (!std::exchange(has_begun_, true)) {
    text = without_banner(text);
    if (Splitter::starts_with_event(text)) splitter_.expect_lines();
  }
  splitter_.parse(text);
}

void Parser::on_record(Section section, std::string_view text) {
  if (read(section, text)) {
    has_sound_record_ = true;
  } else {
    ++timeline_.health()[Stat::damaged_events];
  }
}

bool Parser::read(Section section, std::string_view text) {
  if (section == Section::system_text) {
    if (!system_text_) {
      timeline_.info().scheduling_rules = SchedulingRules::whole_machine;
      system_text_.emplace(timeline_);
    }
    const std::optional<std::string_view> line = records_.unescape(text);
    if (line) system_text_->parse(*line);
    return line.has_value();
  }
  // Programs that write a comma after each event close their array with an empty one.
  if (text == "{}") return true;
  timeline_.budget().earn(text.size());
  const Record* record = records_.parse(text);
  if (record == nullptr) return false;
  return section == Section::fuchsia_events ? fuchsia_.add(*record) : chrome_.add(*record);
}

Health Parser::finish() {
  splitter_.finish();
  if (!has_sound_record_ && timeline_.health()[Stat::damaged_events] > 0) {
    throw Refusal(R"(it is JSON, but holds no trace event: each needs at least "ph" and "ts")");
  }
  if (system_text_) system_text_->finish();
  fuchsia_.finish();
  return timeline_.finish();
}

}  // namespace jitprobe::trace::json
