#include "trace/sql/engine/row_search.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace jitprobe::trace::sql {

size_t first_row_from(const Column& column, size_t size, int64_t key) {
  if (column.lookup == Lookup::row) {
    return static_cast<size_t>(std::clamp<int64_t>(key, 0, static_cast<int64_t>(size)));
  }
  if (column.first_row) return column.first_row(key);
  size_t first = 0;
  while (first < size) {
    const size_t middle = std::midpoint(first, size);
    if (column.key(middle) < key) {
      first = middle + 1;
    } else {
      size = middle;
    }
  }
  return first;
}

// A counting sort. `ends_` holds first the counts, then the starts, and at last the ends.
KeyIndex::KeyIndex(const Column& column, size_t size) : ends_(1), rows_(size) {
  for (size_t row = 0; row < size; ++row) {
    const auto slot = static_cast<size_t>(column.key(row) + 1);
    if (slot >= ends_.size()) ends_.resize(slot + 1);
    ++ends_[slot];
  }
  if (column.texts != nullptr) rank_texts(*column.texts);
  uint32_t start = 0;
  for (uint32_t& count : ends_) start += std::exchange(count, start);
  for (size_t row = 0; row < size; ++row) {
    rows_[ends_[rank_of(column.key(row))]++] = static_cast<uint32_t>(row);
  }
}

void KeyIndex::rank_texts(const StringPool& texts) {
  std::vector<uint32_t> used;
  for (uint32_t slot = 1; slot < ends_.size(); ++slot) {
    if (ends_[slot] > 0) used.push_back(slot);
  }
  std::ranges::sort(used, {}, [&](uint32_t slot) { return texts[slot - 1]; });

  // Texts of other columns share a last rank, without rows.
  text_ranks_.assign(ends_.size(), static_cast<uint32_t>(used.size() + 1));
  text_ranks_[0] = 0;
  std::vector<uint32_t> counts = {ends_[0]};
  for (const uint32_t slot : used) {
    text_ranks_[slot] = static_cast<uint32_t>(counts.size());
    counts.push_back(ends_[slot]);
  }
  counts.push_back(0);
  ends_ = std::move(counts);
}

size_t KeyIndex::rank_of(int64_t key) const {
  const auto slot = static_cast<size_t>(key + 1);
  return text_ranks_.empty() ? slot : text_ranks_[slot];
}

std::span<const uint32_t> KeyIndex::rows_with(int64_t key) const {
  const size_t slots = text_ranks_.empty() ? ends_.size() : text_ranks_.size();
  if (key < 0 || std::cmp_greater_equal(key, slots - 1)) return {};
  const size_t rank = rank_of(key);
  return all_rows().first(ends_[rank]).subspan(ends_[rank - 1]);
}

}  // namespace jitprobe::trace::sql
