// Arithmetic on times that can't overflow, whatever times a file states.
#pragma once

#include <cstdint>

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

}  // namespace jitprobe::trace
