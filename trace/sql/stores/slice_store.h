// The tables `slice` and `flow`.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "trace/model/slices/slice.h"
#include "trace/sql/stores/argument_store.h"

namespace jitprobe::trace::sql {

/// A slice's row is its id.
class SliceStore {
 public:
  SliceStore(StringPool& texts, ArgumentStore& arguments) : texts_(texts), arguments_(arguments) {}

  void add(const SliceStep& step, int64_t hit_id);
  void add(const SliceStep& step, const TrackEvent& event);
  void finish();

  /// `has_switches` says whether the trace tells of time off the CPU.
  std::vector<Table> tables(const bool& has_switches) const;

 private:
  struct SiteTexts {
    int64_t name = kNone;
    int64_t category = kNone;
  };

  void begin(const Slice& slice, SiteTexts texts, int64_t hit_id);
  void end(const Slice& slice);
  void add_flows(const TrackEvent& event, size_t row);

  StringPool& texts_;
  ArgumentStore& arguments_;

  IntColumn starts_, durations_, own_durations_, off_cpu_durations_, tracks_, categories_, names_,
      depths_, parents_, argument_sets_, hits_;
  IntColumn flows_out_, flows_in_, flow_ids_;

  std::vector<SiteTexts> site_texts_;
  /// By row, for open slices, since their ends may add to them.
  std::map<uint64_t, std::vector<StoredArgument>> waiting_arguments_;
  std::unordered_map<uint64_t, size_t> flow_ends_;  ///< the last row of each flow under way
};

}  // namespace jitprobe::trace::sql
