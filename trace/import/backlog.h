// Keeps events compactly, and plays them back in time order. A part of Timeline.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "trace/import/nesting.h"
#include "trace/model/text_pool.h"

namespace jitprobe::trace {

class Backlog {
 public:
  enum class Kind : uint8_t {
    plain,
    complete,
    async,
    flow,
    counter,
    context_switch,
    wakeup,
    kernel
  };

  /// `value` is the duration of a complete slice, or the id of an async one.
  void add(Kind kind, const TrackEvent& event, uint64_t value);
  void add_flow(int64_t time, const Track& track, FlowPoint point, uint64_t id);
  void add_counter(int64_t time, const Track& track, double value);
  void add(ContextSwitch change);
  void add(const Wakeup& wakeup);
  void add(KernelEvent event);

  /// Call it once, after the last event. Returns the first time, or 0.
  int64_t sort();
  bool has_flow_events() const { return has_flow_events_; }
  void play(const Roster& roster, Nesting& nesting, Sink& sink) const;

 private:
  struct Record {
    uint64_t value = 0;
    uint32_t track = 0;
    uint32_t name = 0;
    uint32_t category = 0;
    uint32_t first_detail = 0;
    uint32_t details = 0;
    Kind kind = Kind::plain;
    uint8_t phase = 0;  ///< a Phase or a FlowPoint
  };

  /// An argument or a flow.
  struct Detail {
    uint64_t bits;
    uint32_t key;
    uint8_t type;
  };

  struct Entry {
    int64_t time;
    uint32_t record;
    bool is_complete;
  };

  void push(int64_t time, const Record& record);
  void put_parents_first(std::span<Entry> simultaneous) const;
  void unpack(const Record& record, std::vector<Argument>& arguments,
              std::vector<Flow>& flows) const;

  std::deque<Record> records_;
  std::deque<Detail> details_;
  std::deque<ContextSwitch> switches_;
  std::deque<Wakeup> wakeups_;
  std::deque<KernelEvent> kernel_events_;
  std::vector<Entry> order_;
  TextPool texts_;
  bool has_flow_events_ = false;
};

}  // namespace jitprobe::trace
