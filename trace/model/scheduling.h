// Turns switches and wakeups into Perfetto's `sched` and `thread_state`, while they stream by.
//
//   SchedulingBuilder scheduling(info.scheduling_rules);
//   use(scheduling.add(change));   use(scheduling.add(wakeup));   use(scheduling.finish());
//
// Each slice and state is reported when it begins and again when it ends, under one id. Ids count
// from 0 in the order of beginning, so they can be the rows of a table that is sorted by time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "trace/model/tasks.h"

namespace jitprobe::trace {

inline constexpr std::string_view kRunning = "Running";
/// The duration of what has not ended, or ended at a time that the trace lost.
inline constexpr int64_t kUnfinished = -1;

/// One thread's turn on a CPU.
struct SchedSlice {
  uint64_t id = 0;
  int64_t start = 0;
  int64_t duration = kUnfinished;
  uint32_t cpu = 0;
  const Thread* thread = nullptr;  ///< null for the idle task
  std::string_view end_state;      ///< empty if unfinished; lives as long as the builder
  std::optional<int32_t> priority;
  std::string_view title;  ///< empty in most formats; lives as long as the builder
};

struct ThreadState {
  uint64_t id = 0;
  int64_t start = 0;
  int64_t duration = kUnfinished;
  const Thread* thread = nullptr;
  std::string_view state;       ///< kRunning or a switch's letters; lives as long as the builder
  std::optional<uint32_t> cpu;  ///< only while running
  const Thread* waker = nullptr;
  std::optional<uint64_t> waker_id;  ///< the waker's state at the time
};

class SchedulingBuilder {
 public:
  /// What one event did. It is valid until the next call.
  struct Step {
    std::vector<SchedSlice> begun_slices;
    std::vector<ThreadState> begun_states;
    /// Use these second: a state can begin and end in one step.
    std::vector<SchedSlice> ended_slices;
    std::vector<ThreadState> ended_states;
  };

  explicit SchedulingBuilder(SchedulingRules rules = SchedulingRules::one_program)
      : rules_(rules) {}

  /// Give it all events in one time order.
  const Step& add(const ContextSwitch& change);
  const Step& add(const Wakeup& wakeup);
  /// Ends all that is open, as unfinished.
  const Step& finish();

  /// False if the trace leaves out what is still open at its end, as Fuchsia's do.
  bool keeps_unfinished() const { return rules_ != SchedulingRules::fuchsia; }
  /// Switches away from a thread that was not known to be on that CPU: events were lost.
  uint64_t mismatched_switches() const { return mismatched_switches_; }

 private:
  void clear_step();
  std::string_view kept(std::string_view state);
  std::optional<ThreadState>& state_of(const Thread& thread);
  bool has_states(const Thread* thread) const;
  void switch_cpu(const ContextSwitch& change, std::string_view out_state);
  void switch_out(const ContextSwitch& change, std::string_view out_state);
  void switch_in(const ContextSwitch& change);
  /// Ends the thread's last state, with a duration if `follows_last`.
  void enter(ThreadState state, bool follows_last);

  SchedulingRules rules_;
  std::map<uint32_t, std::optional<SchedSlice>> cpus_;
  std::vector<std::optional<ThreadState>> threads_;
  std::set<std::string, std::less<>> state_names_;
  Step step_;
  uint64_t next_slice_id_ = 0;
  uint64_t next_state_id_ = 0;
  uint64_t mismatched_switches_ = 0;
};

}  // namespace jitprobe::trace
