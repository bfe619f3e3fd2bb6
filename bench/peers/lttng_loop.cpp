// Prints the nanoseconds that an LTTng-UST event takes. lttng.sh runs it.
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/peers/lttng_provider.h"

#include <iostream>

#include "bench/harness.h"

int main() {
  constexpr uint64_t kHits = 500'000;
  const auto loop = [] {
    for (uint64_t left = kHits; left > 0; --left) lttng_ust_tracepoint(bench, hit, left, 42);
  };
  loop();
  std::cout << jitprobe::bench::nanoseconds_of(loop) / kHits << '\n';
}
