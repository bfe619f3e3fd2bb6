#include "trace/import/jpt/clock.h"

namespace jitprobe::trace::jpt {
namespace {

using format::ClockSample;

// Far beyond any real clock, and low enough that no sum or difference of times overflows.
constexpr uint64_t kMaxTime = uint64_t{1} << 61;
constexpr uint64_t kMaxTicks = (uint64_t{1} << 63) - 1;

double slope_between(const ClockSample& from, const ClockSample& to) {
  return static_cast<double>(to.monotonic_ns - from.monotonic_ns) /
         static_cast<double>(to.ticks - from.ticks);
}

std::vector<ClockSample> usable_samples(std::span<const ClockSample> stored) {
  std::vector<ClockSample> sorted(stored.begin(), stored.end());
  std::ranges::stable_sort(sorted, {}, &ClockSample::ticks);
  std::vector<ClockSample> rising;
  for (const ClockSample& sample : sorted) {
    const ClockSample last = rising.empty() ? ClockSample{} : rising.back();
    if (sample.ticks > last.ticks && sample.monotonic_ns > last.monotonic_ns &&
        sample.monotonic_ns < kMaxTime) {
      rising.push_back(sample);
    }
  }
  return rising;
}

}  // namespace

TickClock::TickClock(format::Clock clock, std::span<const ClockSample> samples)
    : samples_(usable_samples(samples)) {
  const bool monotonic = clock == format::Clock::monotonic;
  calibrated_ = monotonic || samples_.size() >= 2;
  if (samples_.empty()) samples_.push_back({});
  if (monotonic) samples_.assign(1, {samples_[0].monotonic_ns, samples_[0].monotonic_ns});
  if (samples_.size() >= 2) overall_slope_ = slope_between(samples_.front(), samples_.back());
}

int64_t TickClock::seek(uint64_t ticks) {
  const auto next = std::ranges::upper_bound(samples_, ticks, {}, &ClockSample::ticks);
  if (next == samples_.begin()) {
    const double before = static_cast<double>(next->ticks - ticks) * overall_slope_;
    return start_time() - static_cast<int64_t>(std::min(before, static_cast<double>(kMaxTime)));
  }
  const ClockSample& from = next[-1];
  segment_ = {.ticks = from.ticks,
              .tick_count = std::min(kMaxTicks, UINT64_MAX - from.ticks),
              .time = static_cast<int64_t>(from.monotonic_ns),
              .duration = static_cast<double>(kMaxTime),
              .slope = overall_slope_};
  if (next != samples_.end()) {
    segment_.tick_count = std::min(kMaxTicks, next->ticks - from.ticks);
    segment_.duration = static_cast<double>(next->monotonic_ns - from.monotonic_ns);
    segment_.slope = slope_between(from, *next);
  }
  return segment_.time_of(from.ticks + std::min(ticks - from.ticks, segment_.tick_count));
}

}  // namespace jitprobe::trace::jpt
