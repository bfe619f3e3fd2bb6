#include "trace/export/exporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "trace/export/hit_arguments.h"
#include "trace/export/window.h"
#include "trace/export/writers.h"
#include "trace/model/by_index.h"
#include "trace/model/slices.h"
#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kUnmatchedEnd = "end without a begin";

/// For a hit that neither begins nor ends a slice.
std::string instant_name(const SiteDefinition& site, SliceRole role) {
  if (role == SliceRole::end) return std::string(kUnmatchedEnd);
  if (!event_name(role).empty()) return std::string(event_name(role));
  if (!site.name.empty()) return site.name;
  if (site.kind == ProbeKind::mark) return fmt::format("mark 0x{:x}", site.mark_id);
  return site.kind == ProbeKind::print ? "print" : "snapshot";
}

std::string_view category_of(SliceKind kind) {
  if (kind == SliceKind::probe) return "probe";
  return kind == SliceKind::function ? "function" : "region";
}

/// Turns all of a trace into events on tracks, which is what other tools know.
class Exporter : public Sink {
 public:
  Exporter(std::unique_ptr<Sink> writer, ExportWindow span)
      : writer_(std::move(writer)), span_(span) {}

  void on_start(const TraceInfo& info) override {
    now_ = info.start_time;
    if (span_.from) from_ = shifted(info.start_time, *span_.from);
    if (span_.to) to_ = shifted(info.start_time, *span_.to);
    window_.set_span(from_, to_);
    writer_->on_start(info);
  }

  void on_process(const Process& process) override { writer_->on_process(process); }
  void on_thread(const Thread& thread) override { writer_->on_thread(thread); }

  void on_track(const Track& track) override {
    const Track*& ours = element(source_tracks_, track.index);
    if (ours == nullptr)
      ours = is_threads_own(track) ? &track_of(*track.thread) : &add_track(track);
  }

  void on_hits(std::span<const Hit> hits) override {
    for (const Hit& hit : hits) add_hit(hit);
  }

  void on_track_event(const TrackEvent& source) override {
    TrackEvent event = source;
    event.track = source_tracks_[source.track->index];
    if (event.phase == Phase::end && window_.depth_of(*event.track) == 0) {
      event.phase = Phase::instant;
      event.name = kUnmatchedEnd;
    }
    now_ = event.time;
    window_.add(event);
  }

  void on_counter(int64_t time, const Track& track, double value) override {
    now_ = time;
    window_.add_counter(time, *source_tracks_[track.index], value);
  }

  void on_switch(const ContextSwitch& change) override {
    now_ = change.time;
    window_.add(change);
  }

  void on_wakeup(const Wakeup& wakeup) override {
    now_ = wakeup.time;
    window_.add(wakeup);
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
    const int64_t time = std::min(std::max(now_, from_), to_);
    for (const auto& [key, total] : totals_) {
      const Track& track = add_track(
          {.is_counter = true, .process = total.process, .name = key.second + " (total hits)"});
      writer_->on_counter(time, track, static_cast<double>(total.hits));
    }
    write_warnings(health, time);
    writer_->on_end(health);
  }

 private:
  struct SiteEvents {
    SiteEvents(const SiteDefinition& site, SliceRole role)
        : name(instant_name(site, role)),
          category(site.kind == ProbeKind::mark ? "mark" : "probe"),
          // An end's arguments join those of its begin.
          arguments(site, role == SliceRole::end ? "end " : "",
                    site.kind == ProbeKind::mark && role == SliceRole::none) {}

    std::string name;
    std::string_view category;
    HitArguments arguments;
  };

  struct Total {
    const Process* process = nullptr;
    uint64_t hits = 0;
  };

  void add_hit(const Hit& hit) {
    now_ = hit.time;
    std::unique_ptr<SiteEvents>& site = element(sites_, hit.site->index);
    if (!site) {
      site = std::make_unique<SiteEvents>(hit.site->definition, slices_.role_of(*hit.site).role);
    }
    const std::span<const Argument> arguments = site->arguments.of(hit.values);
    const SliceBuilder::Step step = slices_.add(hit);
    static constexpr Argument kUnwound{"unwound", true};
    bool is_shown = false;
    for (const Slice& slice : step.ended) {
      const bool is_own = slice.ending == SliceEnding::normal;
      window_.add({hit.time,
                   Phase::end,
                   &track_of(slice),
                   {},
                   {},
                   is_own ? arguments : std::span(&kUnwound, 1)});
      is_shown |= is_own;
    }
    if (const Slice* slice = step.begun) {
      window_.add({hit.time, Phase::begin, &track_of(*slice), slice->name, category_of(slice->kind),
                   arguments});
    } else if (!is_shown) {
      window_.add({hit.time, Phase::instant, &track_of(*hit.thread), site->name, site->category,
                   arguments});
    }
  }

  void write_warnings(const Health& health, int64_t time) {
    std::vector<std::string> lines = warnings(health);
    if (const uint64_t count = slices_.counts().too_deep; count > 0) {
      lines.push_back(quantity(count, "slice(s)") + " nested too deeply, and became instants");
    }
    if (lines.empty()) return;
    const Track& track = add_track({.name = std::string(kWarningsTrack)});
    for (const std::string& line : lines) {
      writer_->on_track_event({time, Phase::instant, &track, line, "warning"});
    }
  }

  const Track& add_track(Track track) {
    track.index = static_cast<uint32_t>(tracks_.size());
    const Track& added = tracks_.emplace_back(std::move(track));
    writer_->on_track(added);
    return added;
  }

  const Track& track_of(const Thread& thread) {
    const Track*& track = element(thread_tracks_, thread.index);
    if (track == nullptr) track = &add_track({.process = thread.process, .thread = &thread});
    return *track;
  }

  /// Regions nest only among those of their own name.
  const Track& track_of(const Slice& slice) {
    const Thread& thread = *slice.thread;
    if (slice.kind != SliceKind::region) return track_of(thread);
    const Track*& track = region_tracks_[{thread.index, slice.name_index}];
    if (track == nullptr) {
      const std::string name(slice.name.empty() ? "region" : slice.name);
      track = &add_track({.process = thread.process, .thread = &thread, .name = name});
    }
    return *track;
  }

  std::unique_ptr<Sink> writer_;
  ExportWindow span_;
  Window window_{*writer_};
  int64_t from_ = INT64_MIN;
  int64_t to_ = INT64_MAX;
  int64_t now_ = 0;
  SliceBuilder slices_;
  std::vector<std::unique_ptr<SiteEvents>> sites_;
  std::deque<Track> tracks_;
  std::vector<const Track*> source_tracks_;
  std::vector<const Track*> thread_tracks_;
  std::map<std::pair<uint32_t, uint32_t>, const Track*> region_tracks_;
  std::map<std::pair<uint32_t, std::string>, Total> totals_;
};

}  // namespace

std::unique_ptr<Sink> make_exporter(ExportFormat format, WriteBytes write, ExportWindow window) {
  const auto make_writer = format == ExportFormat::json ? make_json_writer : make_perfetto_writer;
  return std::make_unique<Exporter>(make_writer(std::move(write)), window);
}

std::unique_ptr<Sink> make_systrace_exporter(WriteBytes write, WriteBytes write_header,
                                             ExportWindow window) {
  return std::make_unique<Exporter>(make_systrace_writer(std::move(write), std::move(write_header)),
                                    window);
}

}  // namespace jitprobe::trace
