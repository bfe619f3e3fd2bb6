// All that can be summed up while a trace streams by. Memory grows with the number of sites, names
// and threads, and not with that of events.
//
// The results point into the model, so read them in on_end: derive from this, and call its on_end
// first.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/analysis/durations.h"
#include "trace/analysis/paths.h"
#include "trace/analysis/slice_times.h"
#include "trace/analysis/values.h"
#include "trace/model/sink.h"
#include "trace/model/slices.h"

namespace jitprobe::trace {

struct SiteProfile {
  const Site* site = nullptr;
  const Code* code = nullptr;  ///< the last that it was registered in, if any
  uint32_t offset = 0;
  uint64_t hits = 0;
  std::vector<FieldValues> values;
  std::string_view slice_name;  ///< of the slice that it begins, or the last that it ended
  SliceRole role = SliceRole::none;
  uint32_t slice_index = 0;         ///< in SliceTimes, if it begins a slice
  std::optional<uint32_t> part_of;  ///< in ProfileData::moved
};

/// "loop", "block@0x401000", "end gc", "mark 0x7". It is not escaped.
std::string name_of(const SiteProfile& site);

/// Of the pairs that are complete.
struct RegionProfile {
  std::string_view name;
  Durations durations;
  int64_t off_cpu = 0;
};

struct ThreadProfile {
  const Thread* thread = nullptr;  ///< null if it has no events
  uint64_t switches = 0;           ///< off a CPU
  uint64_t preemptions = 0;
  /// Both cover only the time between its first context switch and its last.
  int64_t on_cpu = 0;
  int64_t off_cpu = 0;
  std::optional<int64_t> switched_in;
  std::optional<int64_t> switched_out;
};

struct CounterProfile {
  const Track* track = nullptr;
  uint64_t count = 0;
  double min = 0;
  double max = 0;
  double last = 0;
};

struct ProfileData {
  TraceInfo info;
  uint64_t events = 0;  ///< of all kinds but counts and scheduling
  uint64_t switches = 0;
  bool has_times = false;
  uint64_t counted = 0;
  int64_t first_time = 0;
  int64_t last_time = 0;
  std::vector<SiteProfile> sites;  ///< by index
  /// For each probe whose code was moved or patched, the sum of its sites, at the last one's place.
  std::vector<SiteProfile> moved;
  std::vector<ThreadProfile> threads;  ///< by index
  std::vector<const Code*> codes;
  Paths paths;
  SliceTimes slices;  ///< one that never ended lasts until the last event
  SliceCounts unbalanced;
  std::map<uint32_t, RegionProfile> regions;
  std::map<uint32_t, CounterProfile> counters;  ///< by track
  std::map<uint32_t, uint64_t> instants;        ///< by the name's index in `slices`

  /// Each probe once, however many sites it has been.
  std::vector<const SiteProfile*> probes() const;
};

class Profile : public Sink {
 public:
  const ProfileData& data() const { return data_; }

  void on_start(const TraceInfo& info) override { data_.info = info; }
  void on_site(const Site& site) override;
  void on_code(const Code& code) override;
  void on_hits(std::span<const Hit> hits) override;
  void on_track_event(const TrackEvent& event) override;
  void on_counter(int64_t time, const Track& track, double value) override;
  void on_switch(const ContextSwitch& change) override;
  void on_wakeup(const Wakeup& wakeup) override { note_events(0, wakeup.time, wakeup.time); }
  void on_count(const Site& site, const Process& in, uint64_t hits) override;
  void on_end(const Health& health) override;

 private:
  struct TrackSlices {
    SliceStack stack;
    uint64_t too_deep = 0;
  };

  void note_events(uint64_t count, int64_t first, int64_t last);
  ThreadProfile& profile_of(const Thread& thread);
  void add_slices(const Hit& hit, SiteProfile& site);
  void end_slice(const Slice& slice);
  void end_on_track(const TrackEvent& event);

  ProfileData data_;
  SliceBuilder builder_;
  std::vector<SliceStack> thread_stacks_;
  std::unordered_map<uint32_t, TrackSlices> track_stacks_;
  /// For each open region, by id: how long its thread had been off the CPU when it began, unless 0.
  std::unordered_map<uint64_t, int64_t> off_cpu_before_;
};

}  // namespace jitprobe::trace
