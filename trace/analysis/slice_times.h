// Where the time of nested slices goes: by name, and by the whole stack of names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/analysis/pair_table.h"

namespace jitprobe::trace {

struct SliceTotals {
  std::string name;
  uint64_t count = 0;
  int64_t self = 0;   ///< less the time of the slices inside it
  int64_t total = 0;  ///< a slice inside another of its name adds nothing
};

/// One stack of names, as a flame graph has it.
struct StackNode {
  uint32_t parent = kNoRow;
  uint32_t name = 0;
  int64_t self = 0;
};

/// The slices that are open on one thread or track.
class SliceStack {
 public:
  SliceStack() = default;
  /// Not copied, since frames point into the map.
  SliceStack(SliceStack&&) = default;
  SliceStack& operator=(SliceStack&&) = default;

  size_t depth() const { return frames_.size(); }

 private:
  friend class SliceTimes;

  struct Frame {
    int64_t start;
    int64_t in_children;
    uint32_t name;
    uint32_t node;
    uint32_t* open_of_name;
    bool has_own_node;
  };

  std::vector<Frame> frames_;
  std::unordered_map<uint32_t, uint32_t> open_by_name_;
};

class SliceTimes {
 public:
  /// Names past this many share the last row.
  static constexpr size_t kMaxNames = size_t{1} << 19;
  /// The time of a deeper stack, or of one that finds no room, goes to its nearest ancestor.
  static constexpr size_t kMaxNodeDepth = 1024;

  uint32_t index_of(std::string_view name);
  void begin(SliceStack& stack, uint32_t name, int64_t time);
  /// Ends the innermost slice. There must be one.
  void end(SliceStack& stack, int64_t time);

  const std::deque<SliceTotals>& by_name() const { return totals_; }
  std::span<const StackNode> nodes() const { return nodes_.rows(); }
  /// The slices that have no node of their own.
  uint64_t cut_stacks() const { return cut_stacks_; }

 private:
  std::deque<SliceTotals> totals_;
  std::unordered_map<std::string_view, uint32_t> indices_;
  PairTable<StackNode, &StackNode::parent, &StackNode::name> nodes_;
  uint64_t cut_stacks_ = 0;
};

}  // namespace jitprobe::trace
