// The tables `sched` and `thread_state`.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/model/scheduling.h"
#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

class SchedStore {
 public:
  explicit SchedStore(StringPool& texts) : texts_(texts) {}

  void set_rules(SchedulingRules rules) { builder_ = SchedulingBuilder(rules); }
  void add(const ContextSwitch& change) { store(builder_.add(change)); }
  void add(const Wakeup& wakeup) { store(builder_.add(wakeup)); }
  void finish();

  uint64_t mismatched_switches() const { return builder_.mismatched_switches(); }
  std::vector<Table> tables() const;

 private:
  struct Spans {
    IntColumn starts, durations, cpus, threads, states;
  };

  void store(const SchedulingBuilder::Step& step);
  void drop(const SchedulingBuilder::Step& unfinished);

  StringPool& texts_;
  SchedulingBuilder builder_;
  Spans slices_;
  IntColumn priorities_;
  IntColumn titles_;
  Spans states_;
  IntColumn wakers_, waker_states_;
};

}  // namespace jitprobe::trace::sql
