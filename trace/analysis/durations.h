// The spread of any number of durations, in a few thousand buckets at most.
#pragma once

#include <cstdint>
#include <unordered_map>

namespace jitprobe::trace {

class Durations {
 public:
  /// If `is_exact`, each different duration has a bucket.
  explicit Durations(bool is_exact = false) : kept_bits_(is_exact ? 63 : 8) {}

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
  int kept_bits_;
  uint64_t count_ = 0;
  int64_t total_ = 0;
  int64_t min_ = 0;
  int64_t max_ = 0;
};

}  // namespace jitprobe::trace
