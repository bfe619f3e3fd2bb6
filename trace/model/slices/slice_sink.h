// A Sink that gets slices, and not just their begins and ends. So all readers see the same ones.
#pragma once

#include <optional>

#include "trace/model/slices/slicer.h"

namespace jitprobe::trace {

/// Where you override one of Sink's functions, call this class's first.
class SliceSink : public Sink {
 public:
  void on_start(const TraceInfo& info) override { slicer_.clocks().start(info); }
  void on_site(const Site& site) override { slicer_.add(site); }
  void on_track(const Track& track) final { tracks().add_imported(track); }
  void on_wait(const Wait& wait) override { slicer_.clocks().add(wait); }
  void on_wakeup(const Wakeup& wakeup) override { note_time(wakeup.time); }
  void on_sample(const Sample& sample) override { note_time(sample.time); }

  void on_hits(std::span<const Hit> hits) final {
    if (hits.empty()) return;
    note_time(hits.front().time);
    for (const Hit& hit : hits) on_hit(hit, slicer_.add(hit));
    last_time_ = hits.back().time;
  }

  void on_track_event(const TrackEvent& theirs) final {
    note_time(theirs.time);
    TrackEvent event = theirs;
    event.track = &tracks().imported(*theirs.track);
    on_event(event, slicer_.add(event));
  }

  void on_counter(int64_t time, const Track& track, double value) final {
    note_time(time);
    on_counter_value(time, tracks().imported(track), value);
  }

  void on_switch(const ContextSwitch& change) override {
    note_time(change.time);
    slicer_.clocks().add(change);
  }

  void on_end(const Health& /*health*/) override {
    for (const Slice* slice : slicer_.finish(last_time_, false)) on_slice_left_open(*slice);
  }

  /// Of all events so far.
  std::optional<int64_t> first_time() const { return first_time_; }
  int64_t last_time() const { return last_time_; }
  const SliceCounts& slice_counts() const { return slicer_.counts(); }
  const ThreadClocks& clocks() const { return slicer_.clocks(); }

 protected:
  // These have the tracks of tracks().
  virtual void on_new_track(const Track& /*track*/) {}
  virtual void on_hit(const Hit& /*hit*/, const SliceStep& /*step*/) {}
  virtual void on_event(const TrackEvent& /*event*/, const SliceStep& /*step*/) {}
  virtual void on_counter_value(int64_t /*time*/, const Track& /*track*/, double /*value*/) {}
  /// At the end, the latest first.
  virtual void on_slice_left_open(const Slice& /*slice*/) {}

  SliceTracks& tracks() { return slicer_.tracks(); }
  ThreadClocks& thread_clocks() { return slicer_.clocks(); }

 private:
  void note_time(int64_t time) {
    if (!first_time_) first_time_ = time;
    last_time_ = time;
  }

  Slicer slicer_{[this](const Track& track) { on_new_track(track); }};
  std::optional<int64_t> first_time_;
  int64_t last_time_ = 0;
};

}  // namespace jitprobe::trace
