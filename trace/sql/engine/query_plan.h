// Which of a query's conditions and orders a table can serve itself.
#pragma once

#include <sqlite3.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

/// The rows to visit. They include all that match, and SQLite tests each of them again.
struct Selection {
  size_t first = 0;
  size_t end = 0;
  std::optional<size_t> key_column;  ///< only rows that have `key` there
  int64_t key = 0;
  std::optional<size_t> order_column;  ///< all rows, in the order of this keyed column
  bool backwards = false;
};

/// SQLite's xBestIndex.
void plan_query(const Table& table, sqlite3_index_info& info);

/// `flags` and `plan` are the idxNum and idxStr that plan_query chose.
Selection select_rows(const Table& table, int flags, const char* plan,
                      std::span<sqlite3_value*> operands);

}  // namespace jitprobe::trace::sql
