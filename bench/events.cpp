// JITPROBE_EVENT in a loop of C++, and `diff` beside fprintf and cmp.
#include <jitprobe/events.h>
#include <jitprobe/probe.h>
#include <jitprobe/session.h>

#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t kSteps = 50'000'000;

double each_step(bool is_on) {
  const ScratchFolder scratch;
  double all = 0;
  {
    const Session session(scratch.path() / "trace.jpt");
    is_on ? enable_probes("step") : disable_probes("step");
    all = nanoseconds_of([] {
      for (uint64_t pc = 0, sum = 0; pc < kSteps; sum += ++pc) JITPROBE_EVENT("step", pc, sum);
    });
  }
  expect_events(scratch.path() / "trace.jpt", is_on ? kSteps : 0);
  return all / kSteps;
}

Row row(const char* name, double at_most, bool is_on) {
  return {.name = name, .baseline = kRdtsc, .at_most = at_most, .samples = 5, .measure = [is_on] {
            return each_step(is_on);
          }};
}

/// In `script`, $1 is the command and $2 the program.
double milliseconds_of(const ScratchFolder& scratch, const std::string& script) {
  const std::string program = BENCH_BUILD_DIR "/stepping_program";
  return nanoseconds_of([&] {
           quiet_output_of(
               {"sh", "-ec", "cd \"$0\"; " + script, scratch.path(), JITPROBE_COMMAND, program});
         }) /
         1e6;
}

Row comparing(const char* name, const char* script, const char* baseline = "",
              std::optional<double> at_most = {}) {
  return {.name = name,
          .baseline = baseline,
          .at_most = at_most,
          .unit = "ms",
          .samples = 3,
          .measure = [script] { return milliseconds_of(ScratchFolder(), script); }};
}

Row memory(const char* name, const std::string& steps, const char* baseline = "",
           std::optional<double> at_most = {}) {
  return {.name = name,
          .baseline = baseline,
          .at_most = at_most,
          .unit = "MB",
          .samples = 1,
          .measure = [steps] {
            const ScratchFolder scratch;
            milliseconds_of(scratch, R"("$1" record -o a -- "$2" )" + steps);
            return cost_of_jitprobe({"diff", scratch.path() / "a", scratch.path() / "a"})
                .peak_megabytes;
          }};
}

const Rows kRows = {
    row("event/two_values", 1.2, true),
    row("event/off", 0.05, false),
    comparing("diff/two_runs",
              R"(for t in a b; do "$1" record -o $t -- "$2" 20000000; done; "$1" diff a b)",
              "peer/fprintf_and_cmp", 0.1),
    comparing("peer/fprintf_and_cmp", R"(for t in a b; do "$2" 20000000 $t; done; cmp a b)"),
    memory("diff/memory", "10000000"),
    memory("diff/memory/ten_times", "100000000", "diff/memory", 1.5),
};

}  // namespace
}  // namespace jitprobe::bench
