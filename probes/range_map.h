// What lies where in an address space, as addresses are used again.
#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

namespace jitprobe {

/// Ranges do not overlap, and lack their `end`.
template <typename Value>
class RangeMap {
 public:
  Value* find(uint64_t address) {
    const auto range = first_ending_after(address);
    return range != ranges_.end() && range->first <= address ? &range->second.value : nullptr;
  }

  /// Ranges that it touches go whole.
  void erase(uint64_t start, uint64_t end) {
    auto range = first_ending_after(start);
    while (range != ranges_.end() && range->first < end) range = ranges_.erase(range);
  }

  /// Likewise. An empty range is not added.
  void replace(uint64_t start, uint64_t end, Value value) {
    if (start >= end) return;
    erase(start, end);
    ranges_.emplace(start, Range{end, std::move(value)});
  }

  /// Ranges that it touches keep their other parts.
  void overlay(uint64_t start, uint64_t end, Value value) {
    if (start >= end) return;
    split_at(start);
    split_at(end);
    replace(start, end, std::move(value));
  }

  /// The room between the ranges on both sides of an address that is in none.
  std::pair<uint64_t, uint64_t> gap_at(uint64_t address) {
    const auto next = ranges_.upper_bound(address);
    return {next == ranges_.begin() ? 0 : std::prev(next)->second.end,
            next == ranges_.end() ? UINT64_MAX : next->first};
  }

 private:
  struct Range {
    uint64_t end;
    Value value;
  };

  auto first_ending_after(uint64_t address) {
    const auto next = ranges_.upper_bound(address);
    return next != ranges_.begin() && std::prev(next)->second.end > address ? std::prev(next)
                                                                            : next;
  }

  void split_at(uint64_t address) {
    const auto range = first_ending_after(address);
    if (range == ranges_.end() || range->first >= address) return;
    ranges_.emplace(address, range->second);
    range->second.end = address;
  }

  std::map<uint64_t, Range> ranges_;
};

}  // namespace jitprobe
