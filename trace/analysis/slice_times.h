// Where the time of slices goes: by name, and by the whole stack of names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/analysis/durations.h"
#include "trace/analysis/pair_table.h"
#include "trace/model/slices/slice.h"

namespace jitprobe::trace {

struct SliceTotals {
  std::string name;
  uint64_t count = 0;
  uint64_t abandoned = 0;  ///< these are not in `count`, and add no time
  uint64_t instants = 0;
  Timing self;   ///< less the time of the slices inside it
  Timing total;  ///< a slice inside another of its name adds nothing

  // How many are open: in all, and on the track that had one first.
  uint32_t open = 0;
  uint32_t open_on_track = 0;
  uint32_t track = 0;
};

/// Of the pairs that are complete, each without our cost.
struct RegionTotals {
  Durations durations;
  Timing total;
  uint64_t unfinished = 0;
};

/// One stack of names, as a flame graph has it.
struct StackNode {
  uint32_t parent = kNoRow;
  uint32_t name = 0;
  Timing self;
};

/// It uses the slices' notes.
class SliceTimes {
 public:
  /// Names past this many share the last row.
  static constexpr size_t kMaxNames = size_t{1} << 19;
  /// The time of a deeper stack, or of one that finds no room, goes to its nearest ancestor.
  static constexpr size_t kMaxNodeDepth = 1024;

  explicit SliceTimes(bool has_exact_percentiles = false) : is_exact_(has_exact_percentiles) {}

  void add(const SliceStep& step) {
    for (const Slice* slice : step.ended) end(*slice);
    if (step.begun != nullptr) begin(*step.begun);
  }
  void end(const Slice& slice);

  const std::deque<SliceTotals>& by_name() const { return totals_; }
  const std::map<std::string, RegionTotals, std::less<>>& regions() const { return regions_; }
  std::span<const StackNode> nodes() const { return nodes_.rows(); }
  /// Its width in a flame graph, without its children's. What is too short to time has none.
  int64_t width_of(const StackNode& node) const {
    return totals_[node.name].self.is_too_short() ? 0 : node.self.net();
  }
  /// The slices that have no node of their own.
  uint64_t cut_stacks() const { return cut_stacks_; }

 private:
  void begin(const Slice& slice);
  uint32_t index_of(std::string_view name);
  uint32_t index_of(const Slice& slice);
  uint32_t& open_on_its_track(const Slice& slice, uint32_t name);
  void end_region(const Slice& slice);

  bool is_exact_;
  std::deque<SliceTotals> totals_;
  std::vector<SliceTotals*> totals_by_index_;  ///< quicker than the deque
  std::unordered_map<std::string_view, uint32_t> indices_;
  std::vector<uint32_t> indices_by_site_;  ///< plus 1
  std::unordered_map<uint64_t, uint32_t> open_elsewhere_;
  std::map<std::string, RegionTotals, std::less<>> regions_;
  PairTable<StackNode, &StackNode::parent, &StackNode::name> nodes_;
  uint64_t cut_stacks_ = 0;
};

}  // namespace jitprobe::trace
