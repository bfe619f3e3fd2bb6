// stepping_program STEPS [FILE] steps a machine of eight registers. Each step is an event, or with
// FILE a line of fprintf.
#include <jitprobe/events.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  const uint64_t steps = std::stoull(argv[1]);
  FILE* const log = argc > 2 ? std::fopen(argv[2], "w") : nullptr;
  std::array<uint64_t, 8> r = {1};
  for (uint64_t step = 0; step < steps; ++step) {
    r[step % 8] = ((r[(step + 7) % 8] * 31) + step) & UINT32_MAX;
    if (log == nullptr) {
      JITPROBE_EVENT("step", r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]);
    } else {
      std::fprintf(log, "%lx %lx %lx %lx %lx %lx %lx %lx\n", r[0], r[1], r[2], r[3], r[4], r[5],
                   r[6], r[7]);
    }
  }
}
