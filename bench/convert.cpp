// What it costs to convert large traces, beside what it cost to record them.
#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t k10M = 10'000'000;
constexpr uint64_t k100M = 100'000'000;

CommandCost convert(uint64_t events, const char* output) {
  const ScratchFolder scratch;
  return cost_of_jitprobe(
      {"convert", large_trace(Shape::snapshots, events), "-o", scratch.path() / output});
}

Row time_of(const char* name, uint64_t events, const char* output, const char* baseline,
            std::optional<double> at_most) {
  return {.name = name, .baseline = baseline, .at_most = at_most, .samples = 3, .measure = [=] {
            return convert(events, output).nanoseconds / static_cast<double>(events);
          }};
}

Row memory_of(const char* name, uint64_t events) {
  return {.name = name, .at_most = 256, .unit = "MB", .samples = 1, .measure = [=] {
            return convert(events, "out.pftrace").peak_megabytes;
          }};
}

const Rows kRows = {
    time_of("convert/perfetto/10M", k10M, "out.pftrace", kRecord10M, 10),
    // Linear: an event takes no longer in a trace of ten times the size.
    time_of("convert/perfetto/100M", k100M, "out.pftrace", "convert/perfetto/10M", 1.25),
    time_of("convert/json/10M", k10M, "out.json", kRecord10M, 8.2),
    memory_of("convert/perfetto/10M/memory", k10M),
    memory_of("convert/perfetto/100M/memory", k100M),
};

}  // namespace
}  // namespace jitprobe::bench
