#include "trace/analysis/durations.h"

#include <algorithm>
#include <bit>
#include <map>

#include "trace/model/times.h"

namespace jitprobe::trace {

void Durations::add(int64_t duration) {
  min_ = count_++ == 0 ? duration : std::min(min_, duration);
  max_ = std::max(max_, duration);
  add_time(total_, duration);
  const auto dropped = std::bit_width(static_cast<uint64_t>(duration) >> kept_bits_);
  Bucket& bucket = buckets_[duration >> dropped << dropped];
  ++bucket.count;
  bucket.longest = std::max(bucket.longest, duration);
}

int64_t Durations::percentile(uint32_t percent) const {
  uint64_t seen = 0;
  for (const auto& [shortest, bucket] : std::map(buckets_.begin(), buckets_.end())) {
    seen += bucket.count;
    if (seen * 100 >= count_ * percent) return bucket.longest;
  }
  return max_;
}

}  // namespace jitprobe::trace
