#include "trace/diff/addresses.h"

#include <algorithm>
#include <iterator>

namespace jitprobe::trace::diff {
namespace {

constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kStackAlignment = 16;
/// Two pages so near that have moved alike are taken to be of one mapping.
constexpr uint64_t kWidestGap = (1 << 20) / kPageSize;

/// A process has few mappings that move apart, and numbers that merely look like pointers differ by
/// ever new amounts.
constexpr size_t kMostDistances = 64;

/// Where Linux puts programs, their heaps and their mappings, and how far it moves them at random.
bool may_have_moved(uint64_t first, uint64_t second) {
  const auto [low, high] = std::minmax(first, second);
  return low >= 0x5000'0000'0000 && high >> 48 == 0 && high - low >= 64 << 10 &&
         (high - low) >> 45 == 0;
}

/// The main stack also moves within its page. It lies below 2^47, or on AArch64 below 2^48.
bool may_be_in_stack(uint64_t address) { return (address >> 35 | 0x1000) == 0x1fff; }

}  // namespace

bool Addresses::Pages::allows(uint64_t address, uint64_t distance) const {
  const auto next = distance_of_.lower_bound(address / kPageSize);
  if (next == distance_of_.end()) return true;
  if (next->first == address / kPageSize) return next->second == distance;
  if (next == distance_of_.begin() || next->second == distance) return true;
  const auto last = std::prev(next);
  return last->second != next->second || next->first - last->first > kWidestGap;
}

void Addresses::Pages::add(uint64_t address, uint64_t distance) {
  distance_of_.try_emplace(address / kPageSize, distance);
}

bool Addresses::are_one_place(uint64_t first, uint64_t second) {
  const uint64_t distance = second - first;
  const bool is_in_stack = may_be_in_stack(first) && may_be_in_stack(second);
  if (!may_have_moved(first, second) ||
      (distances_.size() == kMostDistances && !distances_.contains(distance)) ||
      distance % (is_in_stack ? kStackAlignment : kPageSize) != 0 ||
      !first_.allows(first, distance) || !second_.allows(second, distance)) {
    return false;
  }
  if (distance % kPageSize != 0) {
    if (stack_distance_ != 0 && stack_distance_ != distance) return false;
    stack_distance_ = distance;
  }
  first_.add(first, distance);
  second_.add(second, distance);
  distances_.insert(distance);
  return true;
}

}  // namespace jitprobe::trace::diff
