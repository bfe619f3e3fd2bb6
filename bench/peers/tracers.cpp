// Tracers that need a process of their own. For each, NAME.sh sets the tracer up, runs NAME_loop,
// checks its trace and prints the nanoseconds per event.
#include <string>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

double tracer(const std::string& name) {
  const ScratchFolder scratch;
  return std::stod(output_of({BENCH_SOURCE_DIR "/peers/" + name + ".sh",
                              BENCH_BUILD_DIR "/" + name + "_loop", scratch.path()}));
}

const Rows kRows = {
    {.name = "peer/lttng",
     .baseline = kRdtsc,
     .samples = 7,
     .measure = [] { return tracer("lttng"); }},
    {.name = "peer/xray",
     .baseline = kRdtsc,
     .samples = 7,
     .measure = [] { return tracer("xray"); }},
};

}  // namespace
}  // namespace jitprobe::bench
