// A column of integers, each block of which is as narrow as its values allow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace jitprobe::trace::sql {

/// In a column of ids or of interned text, it stands for NULL.
inline constexpr int64_t kNone = -1;

/// A full block holds distances from its lowest value in 0, 1, 2, 4 or 8 bytes each. Times that are
/// close together take two bytes, and a column that does not vary takes none.
class IntColumn {
 public:
  size_t size() const { return (blocks_.size() * kBlockSize) + tail_.size(); }

  int64_t operator[](size_t row) const {
    const size_t block = row / kBlockSize;
    return block < blocks_.size() ? blocks_[block][row % kBlockSize] : tail_[row % kBlockSize];
  }

  void push_back(int64_t value) {
    if (tail_.size() == kBlockSize) seal_tail();
    tail_.push_back(value);
  }

  /// It packs the block anew if the value does not fit, so use it to fill in a kNone.
  void set(size_t row, int64_t value);

 private:
  static constexpr size_t kBlockSize = 512;

  class Block {
   public:
    explicit Block(std::span<const int64_t> values);

    int64_t operator[](size_t i) const {
      switch (distances_.size() / kBlockSize) {
        case 0: return static_cast<int64_t>(base_);
        case 1: return value<uint8_t>(i);
        case 2: return value<uint16_t>(i);
        case 4: return value<uint32_t>(i);
        default: return value<uint64_t>(i);
      }
    }

    bool try_set(size_t i, int64_t value);

   private:
    template <typename Distance>
    int64_t value(size_t i) const {
      Distance distance = 0;
      std::memcpy(&distance, &distances_[i * sizeof distance], sizeof distance);
      return static_cast<int64_t>(base_ + distance);
    }

    template <typename Distance>
    void pack(std::span<const int64_t> values);

    uint64_t base_;
    std::vector<std::byte> distances_;
  };

  void seal_tail();

  std::vector<Block> blocks_;
  std::vector<int64_t> tail_;
};

}  // namespace jitprobe::trace::sql
