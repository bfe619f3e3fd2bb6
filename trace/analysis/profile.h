// All that can be summed up while a trace streams by. Memory grows with the number of sites, names,
// threads and sampled instructions, and not with that of events.
//
// The results point into the model, so read them in on_end: derive from this, and call its on_end
// first.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trace/analysis/hot_functions.h"
#include "trace/analysis/hot_instructions.h"
#include "trace/analysis/paths.h"
#include "trace/analysis/slice_scope.h"
#include "trace/analysis/slice_times.h"
#include "trace/analysis/values.h"
#include "trace/model/slices/slice_sink.h"

namespace jitprobe::trace {

struct SiteProfile {
  const Site* site = nullptr;
  const Code* code = nullptr;  ///< the last that it was registered in, if any
  uint32_t offset = 0;
  uint64_t hits = 0;
  std::vector<FieldValues> values;
  std::optional<uint32_t> part_of;  ///< in ProfileData::moved
};

/// "loop", "block@0x401000", "end gc", "mark 0x7". It is not escaped.
std::string name_of(const SiteProfile& site);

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
  uint64_t counted = 0;
  std::optional<int64_t> duration;  ///< from the first event to the last, if any has a time
  std::vector<SiteProfile> sites;   ///< by index
  /// For each probe whose code was moved or patched, the sum of its sites, at the last one's place.
  std::vector<SiteProfile> moved;
  std::span<const ThreadClock> threads;
  std::vector<const Code*> codes;
  Paths paths;
  SliceTimes slices;
  SliceCounts unbalanced;
  std::map<uint32_t, CounterProfile> counters;  ///< by track

  HotFunctions functions;
  HotInstructions instructions;
  std::set<uint32_t> sampled_threads;
  std::optional<SliceScope> scope;  ///< if set, only the samples within it count
  uint64_t samples_outside = 0;

  /// Each probe once, however many sites it has been.
  std::vector<const SiteProfile*> probes() const;
};

class Profile : public SliceSink {
 public:
  const ProfileData& data() const { return data_; }

  // Call these before the trace is read.
  void keep_stacks_of_samples() { data_.functions.keep_stacks(); }
  void take_only_samples_within(SliceScope::Wanted slices) {
    data_.scope.emplace(std::move(slices));
  }

  void on_start(const TraceInfo& info) override;
  void on_sample(const Sample& sample) override;
  void on_site(const Site& site) override;
  void on_code(const Code& code) override;
  void on_count(const Site& site, const Process& in, uint64_t hits) override;
  void on_end(const Health& health) override;

 protected:
  void on_hit(const Hit& hit, const SliceStep& step) override;
  void on_event(const TrackEvent& event, const SliceStep& step) override;
  void on_counter_value(int64_t time, const Track& track, double value) override;
  void on_slice_left_open(const Slice& slice) override { data_.slices.end(slice); }

 private:
  ProfileData data_;
  uint64_t untimed_hits_ = 0;
};

}  // namespace jitprobe::trace
