// Arithmetic on times that can't overflow, whatever times a file states.
#pragma once

#include <cstdint>
#include <optional>

namespace jitprobe::trace {

/// Stops at the ends of the range.
constexpr int64_t shifted(int64_t time, int64_t offset) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(time, offset, &sum)) return sum;
  return offset < 0 ? INT64_MIN : INT64_MAX;
}

/// `to - from`, or 0 if that is negative.
constexpr int64_t time_between(int64_t from, int64_t to) {
  int64_t time = 0;
  if (to <= from) return 0;
  return __builtin_sub_overflow(to, from, &time) ? INT64_MAX : time;
}

/// Neither is negative.
constexpr void add_time(int64_t& sum, int64_t time) {
  if (__builtin_add_overflow(sum, time, &sum)) sum = INT64_MAX;
}

/// A stretch of a thread's time, or a sum of such. None of its parts is negative.
struct Timing {
  int64_t raw = 0;
  int64_t own = 0;        ///< what of it was jitprobe's
  int64_t estimated = 0;  ///< what of that is known only by calibration
  int64_t off_cpu = 0;

  int64_t net() const { return time_between(own, raw); }
  /// A probe among other instructions can cost a quarter more or less than it did alone.
  bool is_too_short() const { return net() < estimated / 3; }
  std::optional<int64_t> time() const {
    return is_too_short() ? std::nullopt : std::optional(net());
  }

  Timing& operator+=(const Timing& more) {
    add_time(raw, more.raw);
    add_time(own, more.own);
    add_time(estimated, more.estimated);
    add_time(off_cpu, more.off_cpu);
    return *this;
  }
  Timing operator-(const Timing& part) const {
    return {time_between(part.raw, raw), time_between(part.own, own),
            time_between(part.estimated, estimated), time_between(part.off_cpu, off_cpu)};
  }
};

}  // namespace jitprobe::trace
