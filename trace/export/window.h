// Passes on what lies in a span of time. Slices that cross its edges are cut there, and counters
// and CPUs enter it in the state that they had.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace {

class Window {
 public:
  explicit Window(Sink& writer) : writer_(writer) {}

  void set_span(int64_t from, int64_t to);

  /// Each end must have its begin.
  void add(const TrackEvent& event);
  void add_counter(int64_t time, const Track& track, double value);
  void add(const ContextSwitch& change);
  void add(const Wakeup& wakeup);
  void add(const Sample& sample);

 private:
  enum class Place : uint8_t { before, inside, after };

  /// A begin from before the window, with the text that it refers to.
  struct HeldBegin {
    TrackEvent event;
    std::vector<Argument> arguments;
    std::list<std::string> texts;
  };

  struct TrackState {
    const Track* track = nullptr;
    size_t depth = 0;
    std::list<HeldBegin> held;
    std::optional<double> value;
  };

  struct HeldSwitch {
    const Thread* thread;
    std::optional<int32_t> priority;
  };

  TrackState& state_of(const Track& track);
  Place advance(int64_t time);
  void enter();
  void leave();

  Sink& writer_;
  int64_t from_ = INT64_MIN;
  int64_t to_ = INT64_MAX;
  Place place_ = Place::before;
  std::map<uint32_t, HeldSwitch> running_;  ///< by CPU
  std::deque<TrackState> tracks_;
};

}  // namespace jitprobe::trace
