// Finding a table's rows without reading them all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

/// The first row whose key is at least `key`, or `size`. For Lookup::row and Lookup::sorted.
size_t first_row_from(const Column& column, size_t size, int64_t key);

/// The rows of a keyed column, by value. It takes 4 bytes for each row and each possible key.
class KeyIndex {
 public:
  static constexpr uint64_t kMaxRows = UINT32_MAX;

  KeyIndex(const Column& column, size_t size);

  /// In SQL's order of values, and for each value in the table's.
  std::span<const uint32_t> all_rows() const { return rows_; }
  std::span<const uint32_t> rows_with(int64_t key) const;

 private:
  /// Ids are their own order; text has ranks. NULL comes first.
  size_t rank_of(int64_t key) const;
  void rank_texts(const StringPool& texts);

  std::vector<uint32_t> text_ranks_;  ///< by key + 1
  std::vector<uint32_t> ends_;        ///< by rank: where its rows end
  std::vector<uint32_t> rows_;
};

}  // namespace jitprobe::trace::sql
