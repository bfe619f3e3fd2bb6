#include "runtime/clock.h"

#include <ctime>

#include "runtime/hit_safe.h"

namespace jitprobe {

constinit std::atomic<int64_t> time_namespace_offset_ns;

uint64_t monotonic_ns() noexcept {
  timespec now{};
  system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return (now.tv_sec * uint64_t{1'000'000'000}) + now.tv_nsec -
         time_namespace_offset_ns.load(std::memory_order_relaxed);
}

uint64_t read_ticks(format::Clock clock) noexcept {
  return clock == format::Clock::monotonic ? monotonic_ns() : machine::read_counter();
}

uint64_t read_ticks_early(format::Clock clock) noexcept {
  return clock == format::Clock::counter ? machine::read_counter_early() : read_ticks(clock);
}

}  // namespace jitprobe
