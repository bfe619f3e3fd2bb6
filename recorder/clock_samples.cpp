#include "recorder/clock_samples.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using format::ClockSample;

// At 1/32 of the trace's age apart, the header's samples last for centuries.
constexpr uint64_t kAgePerInterval = 32;
constexpr uint64_t kShortestIntervalNs = 2'000'000;

/// The tightest of a few tries, since any one of them can be interrupted.
ClockSample measure(format::Clock clock) {
  if (clock == format::Clock::monotonic) {
    const uint64_t now = monotonic_ns();
    return {now, now};
  }
  ClockSample best{};
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = read_ticks(clock);
    const uint64_t ns = monotonic_ns();
    const uint64_t width = read_ticks(clock) - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + (width / 2), ns};
    }
  }
  return best;
}

int64_t offset_from_monotonic(clockid_t clock) {
  timespec other{};
  clock_gettime(clock, &other);
  return (other.tv_sec * 1'000'000'000) + other.tv_nsec - static_cast<int64_t>(monotonic_ns());
}

/// The best of a few short rounds, of which an interrupt spoils only one.
uint64_t picoseconds_per_read(format::Clock clock) {
  constexpr uint64_t kReads = 500;
  uint64_t best = UINT64_MAX;
  for (int round = 0; round < 5; ++round) {
    const uint64_t start = monotonic_ns();
    for (uint64_t i = 0; i < kReads; ++i) read_ticks_early(clock);
    best = std::min(best, monotonic_ns() - start);
  }
  return best * 1000 / kReads;
}

const ClockSample& last_sample(const format::FileHeader& header) {
  return header.samples[(header.sample_count - 1) % format::kMaxClockSamples];
}

}  // namespace

void start_clock(format::FileHeader& header, format::Clock clock) {
  header.clock = clock;
  header.realtime_offset_ns = offset_from_monotonic(CLOCK_REALTIME);
  header.boottime_offset_ns = offset_from_monotonic(CLOCK_BOOTTIME);
  sample_clock(header);
  header.clock_read_ps = picoseconds_per_read(clock);
  std::this_thread::sleep_for(std::chrono::nanoseconds(kShortestIntervalNs));
  sample_clock(header);
}

void sample_clock(format::FileHeader& header) {
  const uint64_t index = header.sample_count;
  if (index >= format::kMaxClockSamples) return;
  header.samples[index] = measure(header.clock);
  shared(header.sample_count) = index + 1;
}

void sample_clock_if_due(format::FileHeader& header) {
  const uint64_t last = last_sample(header).monotonic_ns;
  const uint64_t interval =
      std::max((last - header.samples[0].monotonic_ns) / kAgePerInterval, kShortestIntervalNs);
  if (monotonic_ns() >= last + interval) sample_clock(header);
}

uint64_t ticks_in(const format::FileHeader& header, uint64_t nanoseconds) {
  const ClockSample first = header.samples[0];
  const ClockSample last = last_sample(header);
  const double rate =
      static_cast<double>(last.ticks - first.ticks) /
      static_cast<double>(std::max<uint64_t>(last.monotonic_ns - first.monotonic_ns, 1));
  return static_cast<uint64_t>(rate * static_cast<double>(nanoseconds));
}

uint64_t ticks_at(const format::FileHeader& header, uint64_t time) {
  const ClockSample last = last_sample(header);
  return time >= last.monotonic_ns ? last.ticks + ticks_in(header, time - last.monotonic_ns)
                                   : last.ticks - ticks_in(header, last.monotonic_ns - time);
}

}  // namespace jitprobe
