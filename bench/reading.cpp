// What it costs to read large traces, beside what it cost to record them.
#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t k10M = 10'000'000;
constexpr uint64_t k100M = 100'000'000;

Row recording(const char* name, Shape shape, uint64_t events) {
  return {.name = name, .samples = 3, .measure = [=] {
            const ScratchFolder scratch;
            return record_trace(scratch.path() / "trace.jpt", shape, events);
          }};
}

Row time_of(const std::string& command, const char* size, Shape shape, uint64_t events,
            const char* baseline, std::optional<double> at_most) {
  return {.name = "read/" + command + "/" + size,
          .baseline = baseline,
          .at_most = at_most,
          .samples = 3,
          .measure = [=] {
            return cost_of_jitprobe({command, large_trace(shape, events)}).nanoseconds /
                   static_cast<double>(events);
          }};
}

Row memory_of(const std::string& command, const char* size, uint64_t events) {
  return {
      .name = "read/" + command + "/" + size + "/memory",
      .at_most = 256,
      .unit = "MB",
      .samples = 1,
      .measure = [=] {
        return cost_of_jitprobe({command, large_trace(Shape::snapshots, events)}).peak_megabytes;
      }};
}

const Rows kRows = {
    recording(kRecord10M, Shape::snapshots, k10M),
    recording(kRecord100M, Shape::snapshots, k100M),
    recording("read/record/10M/slices", Shape::slices, k10M),
    time_of("report", "10M", Shape::snapshots, k10M, kRecord10M, 4),
    time_of("report", "100M", Shape::snapshots, k100M, kRecord100M, 4),
    time_of("report", "10M/slices", Shape::slices, k10M, "read/record/10M/slices", 4),
    memory_of("report", "10M", k10M),
    memory_of("report", "100M", k100M),
    time_of("print", "10M", Shape::snapshots, k10M, kRecord10M, 4.4),
    // Linear: an event takes no longer in a trace of ten times the size.
    time_of("print", "100M", Shape::snapshots, k100M, "read/print/10M", 1.25),
    memory_of("print", "10M", k10M),
    memory_of("print", "100M", k100M),
};

}  // namespace
}  // namespace jitprobe::bench
