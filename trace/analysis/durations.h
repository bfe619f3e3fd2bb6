// The spread of any number of durations, in a few thousand buckets at most.
#pragma once

#include <cstdint>
#include <unordered_map>

namespace jitprobe::trace {

class Durations {
 public:
  void add(int64_t duration);

  uint64_t count() const { return count_; }
  int64_t total() const { return total_; }
  int64_t min() const { return min_; }
  int64_t max() const { return max_; }
  /// By nearest rank. The result did occur, and is less than 1 in 128 above the true one.
  int64_t percentile(uint32_t percent) const;

 private:
  struct Bucket {
    uint64_t count = 0;
    int64_t longest = 0;
  };

  std::unordered_map<int64_t, Bucket> buckets_;  ///< by the shortest duration that each takes
  uint64_t count_ = 0;
  int64_t total_ = 0;
  int64_t min_ = 0;
  int64_t max_ = 0;
};

/// `to - from`, and sums of such, stay between 0 and INT64_MAX whatever times a file states.
constexpr int64_t time_between(int64_t from, int64_t to) {
  int64_t time = 0;
  if (to <= from) return 0;
  return __builtin_sub_overflow(to, from, &time) ? INT64_MAX : time;
}

constexpr void add_time(int64_t& sum, int64_t time) {
  if (__builtin_add_overflow(sum, time, &sum)) sum = INT64_MAX;
}

}  // namespace jitprobe::trace
