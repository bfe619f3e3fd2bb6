// Turns slices in time order into begins and ends that nest on each track. A part of Timeline.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trace/import/roster.h"

namespace jitprobe::trace {

/// Where a flow event that stands apart from any slice takes hold, on its track.
enum class FlowPoint : uint8_t {
  start,        ///< the enclosing slice
  step,         ///< likewise
  end,          ///< likewise
  end_at_next,  ///< the next slice to begin
};

/// The flows to add to slices' begins and ends, by the slices' serial numbers.
struct BoundFlows {
  std::multimap<uint64_t, Flow> at_begin;
  std::multimap<uint64_t, Flow> at_end;
};

class Nesting {
 public:
  Nesting(Roster& roster, Sink& sink, Health& health, BoundFlows flows = {})
      : roster_(roster), sink_(sink), health_(health), given_flows_(std::move(flows)) {}

  /// Ends the slices whose duration is over. Call it before each event.
  void advance(int64_t time);
  void add(const TrackEvent& event);
  void add_complete(TrackEvent event, int64_t duration);
  void add_async(TrackEvent event, uint64_t id);
  void add_flow(const Track& track, FlowPoint point, uint64_t id);
  /// A slice has begun before its flows are met. These are for a second run over the same events.
  BoundFlows take_flows() { return std::move(found_flows_); }

 private:
  static constexpr int64_t kOpenEnded = INT64_MAX;

  struct Open {
    uint64_t serial;
    int64_t end;
    int64_t limit;     ///< the earliest end of it and its parents
    size_t name_hash;  ///< 0 for no name
  };

  struct Row {
    std::vector<Open> stack;
    std::vector<uint64_t> arriving_flows;  ///< the slices that they come from
    uint32_t lanes = 0;
    std::set<uint32_t> free_lanes;    ///< tracks' indices
    const Track* overflow = nullptr;  ///< the lane that last took an overlapping slice
    const Track* lane_of = nullptr;
  };

  Row& row_of(const Track& track);
  bool fits(const Track& track, int64_t end);
  const Track& take_lane(const Track& track);
  void begin(TrackEvent event, int64_t end);
  void end(const TrackEvent& event);
  void close_down_to(size_t depth, const TrackEvent& event);
  void emit(TrackEvent event, const std::multimap<uint64_t, Flow>& flows, uint64_t serial);
  void link(uint64_t from, uint64_t to);

  Roster& roster_;
  Sink& sink_;
  Health& health_;
  std::deque<Row> rows_;
  /// Time, the serial number's complement (so that children come first), track and depth.
  using Ending = std::tuple<int64_t, uint64_t, uint32_t, size_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  std::vector<Ending> postponed_;  ///< due now, but a child's end may yet come at this same time
  std::unordered_map<uint64_t, const Track*> async_lanes_;
  std::unordered_map<uint64_t, uint64_t> flow_sources_;
  BoundFlows given_flows_;
  BoundFlows found_flows_;
  std::vector<Flow> flows_;
  uint64_t next_serial_ = 0;
  uint64_t next_link_ = uint64_t{1} << 62;  ///< far from the ids that programs count up
};

}  // namespace jitprobe::trace
