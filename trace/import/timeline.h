// What the importers of other tools' traces share: events go in, and a Sink is fed in time order.
//
//   Timeline timeline(sink);
//   const Track& track = timeline.track(timeline.thread(pid, tid));
//   timeline.add({.time = 10, .phase = Phase::begin, .track = &track, .name = "gc"});
//   timeline.add_counter(20, timeline.track({.is_counter = true, .cpu = 0, .name = "idle"}), 1);
//   timeline.health().skip("unknown_events");
//   return timeline.finish();
//
// Text, arguments and flows need only live during the call. Events of one time keep their order,
// except as edge_order.h says.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "trace/import/importer.h"
#include "trace/import/nesting.h"
#include "trace/import/roster.h"

namespace jitprobe::trace {

class Backlog;

class Timeline : public Roster {
 public:
  enum class Order : uint8_t {
    any,      ///< events are kept until finish()
    by_time,  ///< they pass straight through. One that is late is counted, and gets the last time
  };

  /// Either way from 0, so that no difference overflows. An event beyond it counts as damaged.
  static constexpr int64_t kMaxTime = (int64_t{1} << 62) - 1;

  explicit Timeline(Sink& sink, Order order = Order::any, Origin origin = {});
  ~Timeline();

  /// With Order::by_time, fill it in before the first event. The start time is set here.
  TraceInfo& info() { return info_; }
  /// Each added event counts in `events`.
  Health& health() { return health_; }

  /// An end closes the innermost begin of its track, of the same name if both have one.
  void add(const TrackEvent& event);
  /// The phase is ignored. A negative duration means that it never ended. A slice that would
  /// outlast its parent goes to a further track.
  void add_complete(const TrackEvent& event, int64_t duration);
  /// Events of one id nest, whatever their tracks, so the id must be unique in the trace. While
  /// other ids hold the track, further tracks of the same name are used.
  void add_async(const TrackEvent& event, uint64_t id);
  /// For flows that are not in a slice's own event. Only with Order::any.
  void add_flow(int64_t time, const Track& track, FlowPoint point, uint64_t id);
  /// For a flow in the event that was just added, where one start may have many ends, or none.
  void bind_flow(bool flows_in, bool flows_out, uint64_t id);
  void add_counter(int64_t time, const Track& track, double value);
  void add(const ContextSwitch& change);
  void add(const Wakeup& wakeup);
  /// Only if the sink takes them. With Order::by_time, one that is late keeps its time.
  void add(const KernelEvent& event);
  bool takes_kernel_events() const { return sink_.takes_kernel_events(); }

  /// Ends with the sink's on_end.
  Health finish();

 private:
  /// Counts an event. False if it is to be left out.
  bool admit(int64_t time);
  bool admit(const TrackEvent& event);
  void start(int64_t time);
  /// Returns the event's time, or the last one if that is later.
  int64_t pass(int64_t time);

  Sink& sink_;
  Origin origin_;
  TraceInfo info_;
  Health health_;
  std::unique_ptr<Backlog> backlog_;  ///< null with Order::by_time
  Nesting nesting_;
  bool has_admitted_last_ = false;
  bool started_ = false;
  int64_t now_ = INT64_MIN;
};

}  // namespace jitprobe::trace
