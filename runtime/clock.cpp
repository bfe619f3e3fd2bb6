#include "runtime/clock.h"

#include <algorithm>
#include <ctime>

#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

// At 1/64 of the trace's age apart, the header's samples last for centuries.
constexpr uint64_t kAgePerInterval = 64;
constexpr uint64_t kShortestInterval = 1 << 22;

/// The tightest of a few tries, since any one of them can be interrupted.
format::ClockSample measure(format::Clock clock) {
  if (clock == format::Clock::monotonic) {
    const uint64_t now = monotonic_ns();
    return {now, now};
  }
  format::ClockSample best{};
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = machine::read_counter();
    const uint64_t ns = monotonic_ns();
    const uint64_t width = machine::read_counter() - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + (width / 2), ns};
    }
  }
  return best;
}

}  // namespace

uint64_t monotonic_ns() noexcept {
  timespec now{};
  system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return (now.tv_sec * uint64_t{1'000'000'000}) + now.tv_nsec;
}

uint64_t read_ticks(format::Clock clock) noexcept {
  return clock == format::Clock::counter ? machine::read_counter() : monotonic_ns();
}

void sample_clock_now(format::FileHeader& header) noexcept {
  const format::ClockSample sample = measure(header.clock);
  uint32_t index = shared(header.sample_count).load();
  do {
    if (index >= format::kMaxClockSamples) return;
  } while (!shared(header.sample_count).compare_exchange_weak(index, index + 1));
  header.samples[index].monotonic_ns = sample.monotonic_ns;
  shared(header.samples[index].ticks).store(sample.ticks);
}

void sample_clock_if_due(format::FileHeader& header, uint64_t ticks) noexcept {
  uint64_t due = shared(header.next_sample_ticks).load(std::memory_order_relaxed);
  if (ticks < due) return;
  const uint64_t age = ticks - std::min(ticks, header.samples[0].ticks);
  const uint64_t next = ticks + std::max(age / kAgePerInterval, kShortestInterval);
  if (shared(header.next_sample_ticks).compare_exchange_strong(due, next)) sample_clock_now(header);
}

}  // namespace jitprobe
