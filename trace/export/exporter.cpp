#include "trace/export/exporter.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "trace/export/hit_arguments.h"
#include "trace/export/window.h"
#include "trace/export/writers.h"
#include "trace/model/by_index.h"
#include "trace/model/labels.h"
#include "trace/model/slices/slice_sink.h"
#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kUnmatchedEnd = "end without a begin";

/// Turns all of a trace into events on tracks, which is what other tools know.
class Exporter : public SliceSink {
 public:
  Exporter(std::unique_ptr<Sink> writer, ExportWindow span, bool writes_samples = false)
      : writer_(std::move(writer)), span_(span), writes_samples_(writes_samples) {}

  void on_start(const TraceInfo& info) override {
    SliceSink::on_start(info);
    now_ = info.start_time;
    if (span_.from) from_ = shifted(info.start_time, *span_.from);
    if (span_.to) to_ = shifted(info.start_time, *span_.to);
    window_.set_span(from_, to_);
    writer_->on_start(info);
  }

  void on_process(const Process& process) override { writer_->on_process(process); }
  void on_thread(const Thread& thread) override { writer_->on_thread(thread); }

  void on_switch(const ContextSwitch& change) override {
    SliceSink::on_switch(change);
    now_ = change.time;
    window_.add(change);
  }

  void on_wakeup(const Wakeup& wakeup) override {
    SliceSink::on_wakeup(wakeup);
    now_ = wakeup.time;
    window_.add(wakeup);
  }

  void on_sample(const Sample& sample) override {
    SliceSink::on_sample(sample);
    now_ = sample.time;
    if (writes_samples_) return window_.add(sample);
    window_.add({sample.time, Phase::instant, &tracks().of(*sample.thread),
                 sample.stack[0].symbol->function, "sample"});
  }

  bool takes_kernel_events() const override { return writer_->takes_kernel_events(); }

  void on_kernel_event(const KernelEvent& event) override {
    now_ = event.time;
    if (now_ >= from_ && now_ <= to_) writer_->on_kernel_event(event);
  }

  void on_count(const Site& site, const Process& in, uint64_t hits) override {
    Total& total = totals_[{in.index, site.definition.name}];
    total.process = &in;
    total.hits += hits;
  }

  void on_end(const Health& health) override {
    SliceSink::on_end(health);
    const int64_t time = std::min(std::max(now_, from_), to_);
    for (const auto& [key, total] : totals_) {
      const Track& track = tracks().add(
          {.is_counter = true, .process = total.process, .name = key.second + " (total hits)"});
      writer_->on_counter(time, track, static_cast<double>(total.hits));
    }
    write_warnings(health, time);
    writer_->on_end(health);
  }

 protected:
  void on_new_track(const Track& track) override { writer_->on_track(track); }

  void on_hit(const Hit& hit, const SliceStep& step) override {
    now_ = hit.time;
    if (step.is_idle) return;
    std::unique_ptr<SiteEvents>& site = element(sites_, hit.site->index);
    if (!site) site = std::make_unique<SiteEvents>(hit.site->definition);
    const std::span<const Argument> arguments = site->arguments.of(hit.values);
    bool is_shown = false;
    for (const Slice* slice : step.ended) {
      const bool is_own = slice->ending == SliceEnding::normal;
      window_.add({hit.time,
                   Phase::end,
                   slice->track,
                   {},
                   {},
                   is_own ? arguments : flagged({}, "unwound")});
      is_shown |= is_own;
    }
    if (const Slice* slice = step.begun) {
      const bool is_abandoned = slice->ending == SliceEnding::abandoned;
      window_.add({hit.time, is_abandoned ? Phase::instant : Phase::begin, slice->track,
                   slice->name, category_of(slice->kind),
                   is_abandoned ? flagged(arguments, "never_ended") : arguments});
    } else if (!is_shown) {
      window_.add({hit.time, Phase::instant, &tracks().of(*hit.thread), site->name, site->category,
                   hit.is_timed ? arguments : flagged(arguments, "untimed")});
    }
  }

  void on_event(const TrackEvent& source, const SliceStep& step) override {
    TrackEvent event = source;
    if (step.begun == nullptr && step.ended.empty()) {
      if (event.phase == Phase::end) event.name = kUnmatchedEnd;
      event.phase = Phase::instant;
    }
    now_ = event.time;
    window_.add(event);
  }

  void on_counter_value(int64_t time, const Track& track, double value) override {
    now_ = time;
    window_.add_counter(time, track, value);
  }

 private:
  struct SiteEvents {
    explicit SiteEvents(const SiteDefinition& site)
        : name(site.kind == ProbeKind::end ? std::string(kUnmatchedEnd) : label_of(site)),
          category(site.kind == ProbeKind::mark ? "mark" : "probe"),
          // An end's arguments join those of its begin.
          arguments(site, site.kind == ProbeKind::end ? "end " : "",
                    site.kind == ProbeKind::mark && site.role <= SiteRole::plain &&
                        !starts_region(site) && !stops_region(site)) {}

    std::string name;
    std::string_view category;
    HitArguments arguments;
  };

  struct Total {
    const Process* process = nullptr;
    uint64_t hits = 0;
  };

  /// Valid until the next call.
  std::span<const Argument> flagged(std::span<const Argument> arguments, std::string_view flag) {
    flagged_.assign(arguments.begin(), arguments.end());
    flagged_.push_back({flag, true});
    return flagged_;
  }

  void write_warnings(const Health& health, int64_t time) {
    std::vector<std::string> lines = warnings(health);
    if (const uint64_t count = slice_counts().too_deep; count > 0) {
      lines.push_back(quantity(count, "slice(s)") + " nested too deeply, and became instants");
    }
    if (lines.empty()) return;
    const Track& track = tracks().add({.name = std::string(kWarningsTrack)});
    for (const std::string& line : lines) {
      writer_->on_track_event({time, Phase::instant, &track, line, "warning"});
    }
  }

  std::unique_ptr<Sink> writer_;
  ExportWindow span_;
  bool writes_samples_;
  Window window_{*writer_};
  int64_t from_ = INT64_MIN;
  int64_t to_ = INT64_MAX;
  int64_t now_ = 0;
  std::vector<std::unique_ptr<SiteEvents>> sites_;
  std::vector<Argument> flagged_;
  std::map<std::pair<uint32_t, std::string>, Total> totals_;
};

}  // namespace

std::unique_ptr<Sink> make_exporter(ExportFormat format, WriteBytes write, ExportWindow window) {
  constexpr std::array kMakers = {make_perfetto_writer, make_json_writer, make_pprof_writer,
                                  make_firefox_writer};
  return std::make_unique<Exporter>(kMakers[static_cast<size_t>(format)](std::move(write)), window,
                                    format != ExportFormat::json);
}

std::optional<ExportFormat> export_format_named(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>({"perfetto", "json", "pprof", "firefox"});
  const size_t index = std::ranges::find(kNames, name) - kNames.begin();
  return index < kNames.size() ? std::optional(static_cast<ExportFormat>(index)) : std::nullopt;
}

std::unique_ptr<Sink> make_systrace_exporter(WriteBytes write, WriteBytes write_header,
                                             ExportWindow window) {
  return std::make_unique<Exporter>(make_systrace_writer(std::move(write), std::move(write_header)),
                                    window);
}

}  // namespace jitprobe::trace
