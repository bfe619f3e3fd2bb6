#include "trace/model/thread_clocks.h"

#include <algorithm>
#include <utility>

#include "probes/stored_values.h"

namespace jitprobe::trace {

void ThreadClocks::add_unreadable(ThreadClock& clock, const Hit& hit) {
  const SiteDefinition& site = hit.site->definition;
  for (const Field& field : site.fields) {
    if (!is_in_memory(field)) continue;
    const CapturedMemory memory = captured_memory(field, hit.values);
    // A null pointer takes no question to the kernel.
    if (memory.address >= sizeof(uint64_t) &&
        memory.readable.size() < (field.kind == FieldKind::c_string ? 1 : field.size)) {
      clock.accrued.unreadable_memory += site.cost.unreadable;
    }
  }
}

void ThreadClocks::add(const Wait& wait) {
  ThreadClock& clock = of(*wait.thread);
  if (!clock.first_time) return;
  // A callback may have hits and waits within it.
  const int64_t begin = std::max(wait.begin, clock.accrued_until);
  clock.accrued_until = std::max(begin, wait.end);
  (wait.is_callback ? clock.accrued.callbacks : clock.accrued.waits) +=
      static_cast<uint64_t>(time_between(begin, wait.end)) * 1000;
  clock.accrued.callback_overhead += wait.overhead_ps;
  const int64_t asleep = time_between(std::max(begin, clock.switched_out), clock.switched_in);
  clock.off_cpu_in_waits += std::min(asleep, clock.off_cpu - clock.off_cpu_in_waits);
}

void ThreadClocks::add(const ContextSwitch& change) {
  if (change.out != nullptr) {
    ThreadClock& out = of(*change.out);
    if (out.was_scheduled && out.switched_in >= out.switched_out && !out.is_off_cpu) {
      add_time(out.on_cpu, time_between(out.switched_in, change.time));
    }
    out.was_scheduled = out.is_off_cpu = true;
    out.switched_out = change.time;
    if (change.out_state != "X" && change.out_state != "Z") ++out.switches;
    if (change.out_state.starts_with('R')) ++out.preemptions;
  }
  if (change.in != nullptr) {
    ThreadClock& in = of(*change.in);
    if (std::exchange(in.is_off_cpu, false)) {
      add_time(in.off_cpu, time_between(in.switched_out, change.time));
    }
    in.was_scheduled = true;
    in.switched_in = change.time;
  }
}

}  // namespace jitprobe::trace
