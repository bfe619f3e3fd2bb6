// From a trace's ticks to nanoseconds of CLOCK_MONOTONIC.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/format.h"

namespace jitprobe::trace::jpt {

/// Never gives an earlier time for later ticks, whatever the samples are.
class TickClock {
 public:
  TickClock(format::Clock clock, std::span<const format::ClockSample> samples);

  bool calibrated() const { return calibrated_; }
  int64_t start_time() const { return static_cast<int64_t>(samples_.front().monotonic_ns); }

  /// Fastest when ticks come in order.
  int64_t time_of(uint64_t ticks) {
    if (ticks - segment_.ticks >= segment_.tick_count) [[unlikely]] {
      return seek(ticks);
    }
    return segment_.time_of(ticks);
  }

 private:
  struct Segment {
    uint64_t ticks = 0;
    uint64_t tick_count = 0;
    int64_t time = 0;
    double duration = 0;
    double slope = 0;

    int64_t time_of(uint64_t at) const {
      const auto elapsed = static_cast<double>(static_cast<int64_t>(at - ticks));
      return time + static_cast<int64_t>(std::min(elapsed * slope, duration));
    }
  };

  int64_t seek(uint64_t ticks);

  std::vector<format::ClockSample> samples_;  ///< at least one, and rising in both clocks
  double overall_slope_ = 1;
  bool calibrated_ = true;
  Segment segment_;
};

}  // namespace jitprobe::trace::jpt
