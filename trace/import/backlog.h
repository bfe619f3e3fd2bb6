// Keeps events compactly, and plays them back in time order. A part of Timeline.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "trace/import/backlog_records.h"
#include "trace/import/nesting.h"
#include "trace/model/text_pool.h"

namespace jitprobe::trace {

class Backlog {
 public:
  using Kind = backlog::Kind;

  /// `value` is the duration of a complete slice, or the id of an async one.
  void add(Kind kind, const TrackEvent& event, uint64_t value);
  void add_flow(int64_t time, const Track& track, FlowPoint point, uint64_t id);
  /// To the last event, which was given to the first `add`.
  void bind_flow(FlowPoint point, uint64_t id);
  void add_counter(int64_t time, const Track& track, double value);
  void add(ContextSwitch change);
  void add(const Wakeup& wakeup);
  void add(KernelEvent event);

  /// Call it once, after the last event. Returns the first time, or 0.
  int64_t sort();
  bool has_flow_events() const { return has_flow_events_; }
  void play(const Roster& roster, Nesting& nesting, Sink& sink) const;

 private:
  using Record = backlog::Record;
  using Entry = backlog::Entry;

  /// An argument or a flow. The key of one that is to be bound is its FlowPoint.
  struct Detail {
    uint64_t bits;
    uint32_t key;
    uint8_t type;
  };

  void push(int64_t time, const Record& record);
  /// Removes the ends of flows that were written right before the slice, and gives their ids.
  std::vector<uint64_t> take_flows_into(const TrackEvent& slice, bool is_complete);
  void play_slice_event(const Entry& entry, const TrackEvent& event, Nesting& nesting) const;
  void unpack(const Record& record, std::vector<Argument>& arguments,
              std::vector<Flow>& flows) const;

  backlog::Records records_;
  std::deque<Detail> details_;
  std::deque<ContextSwitch> switches_;
  std::deque<Wakeup> wakeups_;
  std::deque<KernelEvent> kernel_events_;
  std::vector<Entry> order_;
  TextPool texts_;
  bool has_flow_events_ = false;
};

}  // namespace jitprobe::trace
