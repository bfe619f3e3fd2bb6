// jitprobe print
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "cli/command.h"
#include "cli/support/event_filter.h"
#include "cli/support/filters.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"
#include "cli/support/time_span.h"
#include "printer/escape.h"
#include "trace/io/read_file.h"
#include "trace/model/labels.h"
#include "trace/model/slices/slice_sink.h"
#include "trace/text/hit_text.h"
#include "trace/text/track_text.h"

namespace jitprobe::cli {
namespace {

struct Arguments {
  std::string path;
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::string> last;
  std::optional<std::string> around;
  bool shows_numbers = false;
  std::vector<std::string> threads;
  std::vector<std::string> sites;
};

/// Of the events that are selected, the ones to print.
struct Window {
  uint64_t first = 0;
  uint64_t end = UINT64_MAX;
  /// If not 0, only so many of the latest, which are held back until the end.
  uint64_t latest = 0;
  bool shows_numbers = false;
};

/// How many events `--around` shows on each side.
constexpr uint64_t kAround = 10;

class Printer : public trace::SliceSink {
 public:
  Printer(const Selection& selection, Window window) : filter_(selection), window_(window) {}

  uint64_t selected() const { return selected_; }
  /// How many were selected before the hit with this number. Ask for it before reading.
  void look_for(uint64_t number) { sought_ = number; }
  std::optional<uint64_t> selected_before_sought() const { return before_sought_; }
  bool has_counts() const { return has_counts_; }

  void on_start(const trace::TraceInfo& info) override {
    SliceSink::on_start(info);
    start_time_ = info.start_time;
    hits_ = trace::HitText(start_time_);
    tracks_ = trace::TrackText(start_time_);
  }

  void on_thread(const trace::Thread& thread) override { filter_.forget(thread); }

  void on_switch(const trace::ContextSwitch& change) override {
    SliceSink::on_switch(change);
    if (!wants_either(change.out, change.in) || !filter_.wants_name("switch")) return;
    offer(change.time, [&](std::string& out) { tracks_.append(out, change); });
  }

  void on_wakeup(const trace::Wakeup& wakeup) override {
    SliceSink::on_wakeup(wakeup);
    if (!wants_either(wakeup.waker, wakeup.thread) || !filter_.wants_name("wake")) return;
    offer(wakeup.time, [&](std::string& out) { tracks_.append(out, wakeup); });
  }

  void on_sample(const trace::Sample& sample) override {
    SliceSink::on_sample(sample);
    if (!filter_.wants_thread(sample.thread) || !filter_.wants_name("sample")) return;
    offer(sample.time, [&](std::string& out) { tracks_.append(out, sample); });
  }

  void on_count(const trace::Site& site, const trace::Process& /*in*/, uint64_t hits) override {
    has_counts_ = true;
    const std::string& name = site.definition.name;
    if (filter_.wants_name(name)) counts_[with_tag(name, site.definition)] += hits;
  }

  /// Returns whether there were any.
  bool write_counts() {
    using Count = std::pair<std::string, uint64_t>;
    std::vector<Count> counts(counts_.begin(), counts_.end());
    std::ranges::stable_sort(counts, std::greater(), &Count::second);
    if (!counts.empty()) output_.write("counts:\n");
    for (const auto& [name, hits] : counts) {
      output_.write(fmt::format("{:14}  {}\n", hits, escaped(name)));
    }
    return !counts.empty();
  }

  void flush() {
    for (const std::string& text : held_) output_.write(text);
    output_.flush();
  }

 protected:
  void on_hit(const trace::Hit& hit, const trace::SliceStep& step) override {
    if (++hits_seen_ == sought_) before_sought_ = selected_;
    const SiteDefinition& site = hit.site->definition;
    const std::string_view slice = site.kind == ProbeKind::end && !step.ended.empty()
                                       ? step.ended.back()->name
                                       : trace::slice_name_of(site);
    if (!filter_.wants_thread(hit.thread) || !filter_.wants_site(*hit.site, slice)) return;
    offer(hit.time, [&](std::string& out) { hits_.append(out, hit, step); }, hits_seen_);
  }

  void on_event(const trace::TrackEvent& event, const trace::SliceStep& step) override {
    const std::string_view name = step.ended.empty() ? event.name : step.ended.back()->name;
    if (!filter_.wants_thread(event.track->thread) || !filter_.wants_name(name)) return;
    offer(event.time, [&](std::string& out) { tracks_.append(out, event, name); });
  }

  void on_counter_value(int64_t time, const trace::Track& track, double value) override {
    if (!filter_.wants_thread(track.thread) || !filter_.wants_name(track.name)) return;
    offer(time, [&](std::string& out) { tracks_.append(out, time, track, value); });
  }

 private:
  bool wants_either(const trace::Thread* one, const trace::Thread* other) {
    return filter_.wants_thread(one) || filter_.wants_thread(other);
  }

  /// Only hits have numbers.
  void offer(int64_t time, auto append_event, uint64_t hit = 0) {
    const auto append = [&](std::string& out) {
      if (window_.shows_numbers)
        out += fmt::format("{:<10}", hit != 0 ? fmt::format("#{}", hit) : "");
      append_event(out);
    };
    if (!filter_.wants_time(time - start_time_)) return;
    const uint64_t number = selected_++;
    if (number < window_.first || number >= window_.end) return;
    if (window_.latest == 0) {
      append(output_.buffer());
      output_.flush_if_full();
      return;
    }
    if (held_.size() == window_.latest) held_.pop_front();
    append(held_.emplace_back());
  }

  EventFilter filter_;
  Window window_;
  int64_t start_time_ = 0;
  uint64_t selected_ = 0;
  uint64_t hits_seen_ = 0;
  uint64_t sought_ = 0;
  std::optional<uint64_t> before_sought_;
  bool has_counts_ = false;
  Output output_;
  trace::HitText hits_;
  trace::TrackText tracks_;
  std::deque<std::string> held_;
  std::map<std::string, uint64_t> counts_;
};

bool is_file(const std::string& path) {
  std::error_code error;  // Reading will report it.
  return path != "-" && std::filesystem::is_regular_file(path, error);
}

Selection selection_of(const Arguments& arguments) {
  const TimeSpan span = parse_time_span(arguments.since, arguments.until);
  return {span.since.value_or(INT64_MIN), span.until.value_or(INT64_MAX), arguments.threads,
          arguments.sites};
}

Window window_around(const Arguments& arguments, const std::string& text,
                     const Selection& selection) {
  const uint64_t number = parse_count("--around", text.substr(text.starts_with('#') ? 1 : 0));
  if (arguments.last || !is_file(arguments.path)) {
    throw UsageError("--around takes a trace in a file, and no --last");
  }
  Printer counter(selection, {.end = 0});
  counter.look_for(number);
  const trace::Health health = read_with_progress(arguments.path, counter);
  const std::optional<uint64_t> before = counter.selected_before_sought();
  if (!before) throw Exception("the trace has only " + trace::quantity(health.events, "event(s)"));
  return {.first = *before - std::min(*before, kAround), .end = *before + kAround + 1};
}

/// To count a file's events first is many times quicker than to format them all.
Window window_of(const Arguments& arguments, const Selection& selection) {
  if (arguments.around) return window_around(arguments, *arguments.around, selection);
  if (!arguments.last) return {};
  const uint64_t last = parse_count("--last", *arguments.last);
  if (!is_file(arguments.path)) return {.latest = last};
  Printer counter(selection, {.end = 0});
  read_with_progress(arguments.path, counter);
  return {.first = counter.selected() - std::min(last, counter.selected()),
          .end = counter.selected()};
}

int print(const Arguments& arguments) {
  const Selection selection = selection_of(arguments);
  Window window = window_of(arguments, selection);
  window.shows_numbers = arguments.shows_numbers || arguments.around;
  Printer printer(selection, window);
  try {
    // On a terminal, or in a pager, a progress line would get among the events.
    const trace::Health health = is_file("/dev/stdout")
                                     ? read_with_progress(arguments.path, printer)
                                     : trace::read_file(arguments.path, printer);
    // Counts have neither a time nor a thread.
    const bool wrote_counts = !selection.limits_time_or_thread() && !arguments.last &&
                              !arguments.around && printer.write_counts();
    printer.flush();
    if (printer.selected() == 0 && !wrote_counts) {
      say(health.events + health.samples == 0 && !printer.has_counts()
              ? "the trace holds no events"
              : "no event passes the filters");
    }
    show_warnings(health);
  } catch (const ClosedPipe&) {
    // Whoever reads only the first lines must learn of loss too.
    if (is_file(arguments.path)) {
      trace::Sink nothing;
      show_warnings(trace::read_totals(arguments.path, nothing));
    }
  }
  return 0;
}

}  // namespace

Command print_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "print",
      .summary = "Print a trace's events in time order",
      .usage =
          "TRACE [--since TIME] [--until TIME] [--thread THREAD]... [--site GLOB]... "
          "[--last N | --around NUMBER] [--numbers]",
      .example =
          "jitprobe print trace.jpt | less\n"
          "jitprobe print trace.jpt --site 'gc*' --since 20ms --last 10",
      .options = {{"TRACE", "", "A trace file, or - for standard input", &arguments->path, true},
                  {"--since", "TIME", "Start at this time: 1.5, 20ms, 7us", &arguments->since},
                  {"--until", "TIME", "Stop after this time", &arguments->until},
                  {"--thread", "THREAD", "Only this tid or thread name", &arguments->threads},
                  {"--site", "GLOB", "Only events with this name or mark id", &arguments->sites},
                  {"--last", "N", "Only the last N of those events", &arguments->last},
                  {"--around", "NUMBER",
                   "Only the ten on each side of this event, with their numbers",
                   &arguments->around},
                  {"--numbers", "", "Number the hits of probes and marks, as `diff` does",
                   &arguments->shows_numbers}},
      .run = [arguments] { return print(*arguments); }};
}

}  // namespace jitprobe::cli
