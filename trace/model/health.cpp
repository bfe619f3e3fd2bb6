#include "trace/model/health.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "printer/escape.h"

namespace jitprobe::trace {
namespace {

struct StatText {
  std::string_view name;
  std::string_view noun;
  std::string_view warning;
};

constexpr std::array<StatText, kStatCount> kStatTexts = {{
    {"overwritten_events", "older event(s)", "the ring overwrote {}; a larger ring keeps more"},
    {"dropped_events", "event(s)", "lost {} for lack of room in the trace"},
    {"dropped_definitions", "definition(s)", "lost {} of probes or code for lack of room"},
    {"dropped_chunks", "chunk(s)", "lost {} of counts or events for lack of room"},
    {"overwritten_switches", "older record(s)", "the ring overwrote {} of context switches"},
    {"lost_switches", "record(s)", "lost {} of context switches, so CPU times are not exact"},
    {"overwritten_samples", "older sample(s)", "the ring overwrote {}; a larger ring keeps more"},
    {"lost_samples", "sample(s)", "lost {}; a lower rate, as in --sample=250, keeps up better"},
    {"unusable_symbols", "source(s) of names",
     "ignored {} as damaged, replaced or another user's, so some code lacks its name"},
    {"lost_pages", "place(s)", "the kernel lost events at {}; a larger buffer keeps more"},
    {"undefined_events", "event(s)", "lost {} whose probe is not defined in the trace"},
    {"undefined_counters", "count(s)", "lost {} whose probe is not defined in the trace"},
    {"damaged_events", "damaged event(s)", "skipped {}"},
    {"damaged_chunks", "damaged chunk(s)", "the file has {}, so events may be missing"},
    {"damaged_definitions", "damaged definition(s)", "skipped {} of probes or code"},
    {"missing_bytes", "byte(s)", "the trace was cut off: it lacks its last {}"},
    {"clamped_times", "event(s)", "the clock ran backwards at {}, shown at the time before"},
    {"uncalibrated_clocks", "clock(s)", "{} could not be calibrated, so times are in raw ticks"},
}};

std::string skipped_warning(const Health& health) {
  constexpr size_t kMaxListed = 8;
  std::string line;
  for (size_t listed = 0; const auto& [name, count] : health.skipped) {
    // Nearly every Chrome trace has these, and they hold no event.
    if (name == "json_other_metadata") continue;
    if (listed == kMaxListed) return line + ", and more: see the table `stats`";
    line += fmt::format("{} {} ({})", listed++ == 0 ? "not imported:" : ",", escaped(name), count);
  }
  return line;
}

}  // namespace

std::string_view name_of(Stat stat) { return kStatTexts[static_cast<size_t>(stat)].name; }

void Health::skip(std::string_view name, uint64_t count) {
  if (count == 0) return;
  if (const auto known = skipped.find(name); known != skipped.end()) {
    known->second += count;
  } else {
    skipped[std::string(skipped.size() < kMaxSkippedNames ? name : "others")] += count;
  }
}

std::vector<std::string> warnings(const Health& health) {
  std::vector<std::string> lines;
  if (health.growth_error != 0) {
    lines.push_back(fmt::format("the trace stopped growing: {}",
                                health.growth_error == ENOBUFS
                                    ? "the ring was full, and its recorder had gone"
                                    : std::strerror(static_cast<int>(health.growth_error))));
  }
  for (size_t i = 0; i < kStatCount; ++i) {
    if (health.stats[i] == 0) continue;
    lines.push_back(fmt::format(fmt::runtime(kStatTexts[i].warning),
                                quantity(health.stats[i], kStatTexts[i].noun)));
  }
  if (health.cut_off) lines.emplace_back("the trace was cut off; its complete events were kept");
  if (const std::string line = skipped_warning(health); !line.empty()) lines.push_back(line);
  for (const std::string& reason : health.loss_reports) {
    lines.push_back("events are missing: " + escaped(reason));
  }
  lines.insert(lines.end(), health.notes.begin(), health.notes.end());
  if (health.is_outlived) {
    lines.emplace_back(
        "the trace is not complete: a process that outlived the recorder still records into it");
  }
  if (health.ending == format::Ending::unfinished) {
    lines.emplace_back(
        "the trace is unfinished: it is still being recorded, or its recorder was killed");
  } else if (health.ending == format::Ending::signalled) {
    lines.push_back(fmt::format("the program was killed by signal {} ({})", health.ending_code,
                                strsignal(static_cast<int>(health.ending_code))));
  }
  return lines;
}

std::string quantity(uint64_t count, std::string_view noun) {
  std::string text = fmt::format("{} {}", fmt::group_digits(count), noun);
  for (const std::string plural : {"s", "es"}) {
    if (const size_t ending = text.find("(" + plural + ")"); ending != std::string::npos) {
      text.replace(ending, plural.size() + 2, count == 1 ? "" : plural);
    }
  }
  return text;
}

}  // namespace jitprobe::trace
