#include "trace/sql/columns/int_column.h"

#include <algorithm>
#include <array>
#include <bit>

namespace jitprobe::trace::sql {

template <typename Distance>
void IntColumn::Block::pack(std::span<const int64_t> values) {
  std::array<Distance, kBlockSize> distances;
  for (size_t i = 0; i < kBlockSize; ++i) {
    distances[i] = static_cast<Distance>(static_cast<uint64_t>(values[i]) - base_);
  }
  const auto bytes = std::as_bytes(std::span(distances));
  distances_.assign(bytes.begin(), bytes.end());
}

IntColumn::Block::Block(std::span<const int64_t> values) {
  int64_t lowest = values[0];
  int64_t highest = values[0];
  for (const int64_t value : values) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  base_ = static_cast<uint64_t>(lowest);
  const uint64_t range = static_cast<uint64_t>(highest) - base_;
  if (range > UINT32_MAX) {
    pack<uint64_t>(values);
  } else if (range > UINT16_MAX) {
    pack<uint32_t>(values);
  } else if (range > UINT8_MAX) {
    pack<uint16_t>(values);
  } else if (range > 0) {
    pack<uint8_t>(values);
  }
}

bool IntColumn::Block::try_set(size_t i, int64_t value) {
  static_assert(std::endian::native == std::endian::little);
  const size_t width = distances_.size() / kBlockSize;
  const uint64_t distance = static_cast<uint64_t>(value) - base_;
  if (width < sizeof distance && distance >> (8 * width) != 0) return false;
  if (width > 0) std::memcpy(&distances_[i * width], &distance, width);
  return true;
}

void IntColumn::seal_tail() {
  blocks_.emplace_back(tail_);
  tail_.clear();
}

void IntColumn::set(size_t row, int64_t value) {
  const size_t place = row % kBlockSize;
  if (row / kBlockSize == blocks_.size()) {
    tail_[place] = value;
    return;
  }
  Block& block = blocks_[row / kBlockSize];
  if (block.try_set(place, value)) return;
  std::array<int64_t, kBlockSize> values{};
  for (size_t i = 0; i < kBlockSize; ++i) values[i] = block[i];
  values[place] = value;
  block = Block(values);
}

}  // namespace jitprobe::trace::sql
