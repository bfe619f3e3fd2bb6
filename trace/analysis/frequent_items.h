// The most frequent items of a stream in constant memory, by the method of Misra and Gries.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace jitprobe::trace {

/// Exact for up to kSlots different items. Past that, it holds every item that makes up more than
/// 1 in kSlots + 1 of the stream, and no count is short by more than that share.
template <typename Item>
class FrequentItems {
 public:
  static constexpr size_t kSlots = 16;

  /// The item came at least `count` times, and at most `count + error`.
  struct Entry {
    Item item;
    uint64_t count;
    uint64_t error;
  };

  void add(const auto& item) {
    ++total_;
    for (Entry& entry : entries_) {
      if (entry.item == item) {
        ++entry.count;
        return;
      }
    }
    if (entries_.size() < kSlots) {
      entries_.push_back({Item(item), 1, error_});
      return;
    }
    ++error_;
    std::erase_if(entries_,
                  [&](const Entry& entry) { return entry.count + entry.error <= error_; });
  }

  /// The most frequent first.
  std::vector<Entry> ranked() const {
    std::vector<Entry> sorted = entries_;
    std::ranges::stable_sort(sorted, std::greater(), &Entry::count);
    return sorted;
  }

  uint64_t total() const { return total_; }
  /// No item that is missing from ranked() came more often than this.
  uint64_t error() const { return error_; }

 private:
  std::vector<Entry> entries_;
  uint64_t total_ = 0;
  uint64_t error_ = 0;
};

}  // namespace jitprobe::trace
