// Rows that are looked up by two numbers, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace jitprobe::trace {

inline constexpr uint32_t kNoRow = UINT32_MAX;

/// A Row is an aggregate that starts with two uint32_t, its key.
template <typename Row, uint32_t Row::* First, uint32_t Row::* Second>
class PairTable {
 public:
  static constexpr size_t kMaxRows = size_t{1} << 19;

  /// Adds the row if it is new. Returns kNoRow if there is no room for it.
  uint32_t find(uint32_t first, uint32_t second) {
    uint32_t& slot = slot_of(first, second);
    if (slot != kNoRow || rows_.size() == kMaxRows) return slot;
    const uint32_t index = slot = rows_.size();
    rows_.push_back({first, second});
    if (2 * rows_.size() > slots_.size()) grow();
    return index;
  }

  Row& operator[](uint32_t index) { return rows_[index]; }
  std::span<const Row> rows() const { return rows_; }

 private:
  uint32_t& slot_of(uint32_t first, uint32_t second) {
    constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    for (uint64_t at = ((uint64_t{first} << 32 | second) * kGoldenRatio) >> shift_;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kNoRow || (rows_[slot].*First == first && rows_[slot].*Second == second)) {
        return slot;
      }
    }
  }

  void grow() {
    --shift_;
    slots_.assign(2 * slots_.size(), kNoRow);
    for (uint32_t i = 0; i < rows_.size(); ++i) slot_of(rows_[i].*First, rows_[i].*Second) = i;
  }

  std::vector<Row> rows_;
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(16, kNoRow);
  int shift_ = 60;  ///< leaves as many bits as pick a slot
};

}  // namespace jitprobe::trace
