// The tables `slice` and `flow`, from probes' hits and from track events.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/model/slices.h"
#include "trace/model/times.h"
#include "trace/sql/stores/argument_store.h"
#include "trace/sql/stores/task_store.h"

namespace jitprobe::trace::sql {

class SliceStore {
 public:
  SliceStore(StringPool& texts, TaskStore& tasks, ArgumentStore& arguments);

  void add(const Hit& hit, int64_t hit_id);
  void add(const TrackEvent& event);
  /// Returns what did not balance.
  SliceCounts finish();

  std::vector<Table> tables() const;

 private:
  struct Row {
    int64_t start, track, category, name, depth, parent, hit;
  };

  /// Its arguments wait, since its end may add to them.
  struct OpenEvent {
    size_t row;
    std::vector<StoredArgument> arguments;
  };

  struct TrackStack {
    std::vector<OpenEvent> open;
    uint64_t too_deep = 0;
  };

  size_t begin(const Row& row);
  void begin(const Slice& slice, int64_t hit_id);
  void end(size_t row, int64_t time) { durations_.set(row, time_between(starts_[row], time)); }
  size_t row_of(uint64_t slice_id) const;
  void add_flows(const TrackEvent& event, size_t row);

  StringPool& texts_;
  TaskStore& tasks_;
  ArgumentStore& arguments_;

  IntColumn starts_, durations_, tracks_, categories_, names_, depths_, parents_, argument_sets_,
      hits_;
  IntColumn flows_out_, flows_in_, flow_ids_;

  SliceBuilder builder_;
  IntColumn earlier_events_;            ///< by the builder's id: the track events' slices so far
  std::vector<int64_t> builder_names_;  ///< by name_index
  std::array<int64_t, 3> kind_categories_;  ///< by SliceKind

  std::unordered_map<int64_t, TrackStack> stacks_;  ///< by track
  std::unordered_map<uint64_t, size_t> flow_ends_;  ///< the last row of each flow under way
  SliceCounts event_counts_;
};

}  // namespace jitprobe::trace::sql
