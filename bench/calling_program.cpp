// calling_program CALLS prints the nanoseconds that each call of `callee` takes.
#include <cstdint>
#include <cstdio>
#include <string>

#include "bench/harness.h"

extern "C" [[gnu::noinline]] void callee(uint64_t first, uint64_t second) {
  asm volatile("" : : "r"(first), "r"(second));
}

int main(int /*argc*/, char** argv) {
  const uint64_t calls = std::stoull(argv[1]);
  void (*volatile const function)(uint64_t, uint64_t) = callee;
  const double all = jitprobe::bench::nanoseconds_of([&] {
    for (uint64_t i = 0; i < calls; ++i) function(i, calls);
  });
  std::printf("each %f\n", all / static_cast<double>(calls));
}
