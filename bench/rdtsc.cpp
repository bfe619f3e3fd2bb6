// The unit of all probe costs.
#include "bench/harness.h"
#include "bench/loop.h"

namespace jitprobe::bench {
namespace {

double rdtsc() {
  asmjit::JitRuntime runtime;
  return warm_nanoseconds_per_hit(
      plain_loop(runtime, [](asmjit::x86::Assembler& a) { a.rdtsc(); }));
}

const Rows kRows = {{.name = kRdtsc, .samples = 41, .measure = rdtsc}};

}  // namespace
}  // namespace jitprobe::bench
