// How much of each thread's time so far was jitprobe's own, and how much was off the CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "trace/model/by_index.h"
#include "trace/model/sink.h"
#include "trace/model/times.h"

namespace jitprobe::trace {

/// In picoseconds, by its cause.
struct OwnCost {
  uint64_t probes = 0;
  uint64_t unreadable_memory = 0;
  uint64_t callbacks = 0;
  uint64_t waits = 0;
  uint64_t callback_overhead = 0;

  uint64_t estimated() const { return probes + unreadable_memory + callback_overhead; }
  uint64_t total() const { return estimated() + callbacks + waits; }
};

struct ThreadClock {
  const Thread* thread = nullptr;  ///< null if it has no events

  std::optional<int64_t> first_time;  ///< of its timed hits
  int64_t last_time = 0;
  OwnCost own;  ///< between those two

  uint64_t switches = 0;  ///< off a CPU
  uint64_t preemptions = 0;
  /// Both cover only the time between its first context switch and its last.
  int64_t on_cpu = 0;
  int64_t off_cpu = 0;
  bool was_scheduled = false;

  OwnCost accrued;  ///< `own`, and what has come since
  int64_t accrued_until = 0;
  int64_t off_cpu_in_waits = 0;
  bool is_off_cpu = false;
  int64_t switched_out = 0;
  int64_t switched_in = 0;
};

class ThreadClocks {
 public:
  void start(const TraceInfo& info) { clock_read_ps_ = info.clock_read_ps; }

  ThreadClock& of(const Thread& thread) {
    ThreadClock& clock = element(clocks_, thread.index);
    clock.thread = &thread;
    return clock;
  }
  std::span<const ThreadClock> all() const { return clocks_; }

  void add(const Hit& hit) {
    const ProbeCost& cost = hit.site->definition.cost;
    ThreadClock& clock = of(*hit.thread);
    // The rest of a probe comes behind its look at the clock.
    const uint64_t before = std::min<uint64_t>(cost.event, clock_read_ps_) / 2;
    clock.accrued.probes += before;
    if (hit.is_timed) {
      if (!clock.first_time) [[unlikely]] {
        clock.first_time = hit.time;
        clock.accrued = {};
      }
      clock.own = clock.accrued;
      clock.last_time = clock.accrued_until = hit.time;
      clock.is_off_cpu = false;  // even if that switch was lost
    }
    clock.accrued.probes += cost.event - before;
    if (cost.unreadable != 0) add_unreadable(clock, hit);
  }
  void add(const Wait& wait);
  void add(const ContextSwitch& change);

  /// Running sums, to subtract from each other.
  Timing reading(const Thread& thread, int64_t now) {
    const ThreadClock& clock = of(thread);
    Timing sums = {now, static_cast<int64_t>(clock.own.total() / 1000),
                   static_cast<int64_t>(clock.own.estimated() / 1000),
                   clock.off_cpu - clock.off_cpu_in_waits};
    if (clock.is_off_cpu) add_time(sums.off_cpu, time_between(clock.switched_out, now));
    return sums;
  }

 private:
  static void add_unreadable(ThreadClock& clock, const Hit& hit);

  std::vector<ThreadClock> clocks_;
  uint64_t clock_read_ps_ = 0;
};

}  // namespace jitprobe::trace
