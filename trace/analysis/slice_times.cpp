#include "trace/analysis/slice_times.h"

#include "trace/model/times.h"

namespace jitprobe::trace {

uint32_t SliceTimes::index_of(std::string_view name) {
  if (const auto known = indices_.find(name); known != indices_.end()) return known->second;
  if (totals_.size() == kMaxNames) return kMaxNames - 1;
  const uint32_t index = totals_.size();
  totals_.push_back({std::string(index == kMaxNames - 1 ? "(all other names)" : name)});
  indices_.emplace(totals_.back().name, index);
  return index;
}

void SliceTimes::begin(SliceStack& stack, uint32_t name, int64_t time) {
  std::vector<SliceStack::Frame>& frames = stack.frames_;
  const uint32_t parent = frames.empty() ? kNoRow : frames.back().node;
  const bool may_nest =
      frames.empty() || (frames.back().has_own_node && frames.size() < kMaxNodeDepth);
  const uint32_t node = may_nest ? nodes_.find(parent, name) : kNoRow;
  if (node == kNoRow) ++cut_stacks_;
  uint32_t& open_of_name = stack.open_by_name_[name];
  ++open_of_name;
  frames.push_back({time, 0, name, node == kNoRow ? parent : node, &open_of_name, node != kNoRow});
}

void SliceTimes::end(SliceStack& stack, int64_t time) {
  const SliceStack::Frame& frame = stack.frames_.back();
  const int64_t duration = time_between(frame.start, time);
  const int64_t self = time_between(frame.in_children, duration);
  SliceTotals& totals = totals_[frame.name];
  ++totals.count;
  add_time(totals.self, self);
  if (--*frame.open_of_name == 0) add_time(totals.total, duration);
  if (frame.node != kNoRow) add_time(nodes_[frame.node].self, self);
  stack.frames_.pop_back();
  if (!stack.frames_.empty()) add_time(stack.frames_.back().in_children, duration);
}

}  // namespace jitprobe::trace
