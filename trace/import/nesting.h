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

/// A slice whose end is known, and that would outlast its parent, goes to a further lane of its
/// track. What begins later goes into the latest slice that holds it, in whichever lane.
class Nesting {
 public:
  Nesting(Roster& roster, Sink& sink, Health& health, BoundFlows flows = {})
      : roster_(roster), sink_(sink), health_(health), given_flows_(std::move(flows)) {}

  /// Ends the slices whose duration is over. Call it before each event.
  void advance(int64_t time);
  void add(TrackEvent event);
  /// A begin and its end have one `pair`. A negative duration means that there is no end.
  void add_paired(TrackEvent event, uint32_t pair, int64_t duration = -1);
  void add_complete(TrackEvent event, int64_t duration);
  void add_async(TrackEvent event, uint64_t id);
  /// Flows of one time are joined by their `number` in the trace, however slices were moved.
  void add_flow(const Track& track, FlowPoint point, uint64_t id, uint32_t number);
  /// For the slice that the last event began or ended.
  void bind_flow(FlowPoint point, uint64_t id, uint32_t number);
  /// Ends what has a duration, and counts the flows that found no slice.
  void finish();
  /// A slice has begun before its flows are met. These are for a second run over the same events.
  BoundFlows take_flows() { return std::move(found_flows_); }

  void skip_end();

 private:
  static constexpr int64_t kOpenEnded = INT64_MAX;

  struct Open {
    uint64_t serial;
    int64_t end;    ///< unless an event will end it
    int64_t limit;  ///< the earliest end of it and its parents
    uint64_t tag;   ///< its pair or its name's hash, which its end has too. 0 matches any
  };

  struct Row {
    std::vector<Open> stack;
    std::vector<uint64_t> arriving_flows;  ///< the slices that they come from
    uint32_t lanes = 0;
    std::set<uint32_t> free_lanes;                ///< tracks' indices
    std::map<uint64_t, const Track*> busy_lanes;  ///< by their outermost slices, but for async ones
    const Track* lane_of = nullptr;
  };

  struct PlacedFlow {
    uint32_t number;
    std::optional<uint64_t> slice;
    FlowPoint point;
    uint64_t id;
  };

  Row& row_of(const Track& track);
  /// Of the track and its lanes, the one whose innermost slice began last and lasts until `end`.
  const Track* holder_of(const Track& track, int64_t end);
  /// Where a slice of the track goes that lasts until `end`.
  const Track* place(const Track* track, int64_t end);
  const Track& take_lane(const Track& track);
  void begin(const TrackEvent& event, Open open);
  void end(const TrackEvent& event, uint64_t tag);
  void close_down_to(size_t depth, const TrackEvent& event);
  void emit(TrackEvent event, std::multimap<uint64_t, Flow>& flows, uint64_t serial);
  void join_flows();
  void join_flow(std::optional<uint64_t> slice, FlowPoint point, uint64_t id);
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
  std::unordered_map<uint32_t, const Track*> lanes_of_pairs_;
  std::unordered_map<uint64_t, uint64_t> flow_sources_;
  BoundFlows given_flows_;
  BoundFlows found_flows_;
  std::vector<Flow> flows_;
  std::vector<PlacedFlow> placed_flows_;  ///< of `now_`
  int64_t now_ = 0;
  std::optional<uint64_t> last_slice_;
  uint64_t next_serial_ = 0;
  uint64_t next_link_ = uint64_t{1} << 62;  ///< far from the ids that programs count up
};

}  // namespace jitprobe::trace
