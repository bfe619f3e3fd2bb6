// Tables as SQLite reads them: in place, a value at a time.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "trace/sql/columns/table.h"
#include "trace/sql/engine/row_search.h"

namespace jitprobe::trace::sql {

class VirtualTable {
 public:
  explicit VirtualTable(Table table);

  /// Returns SQLite's result code. This object must outlive the database.
  int add_to(sqlite3* database);

  const Table& table() const { return table_; }
  const KeyIndex& index_of(size_t column);
  /// Null while reading `rows` more rows is cheaper than making the index.
  const KeyIndex* index_if_worthwhile(size_t column, size_t rows);
  /// Indexes last for one statement, so that a long session does not gather them all.
  void drop_indexes();

 private:
  struct Searches {
    uint64_t rows_read = 0;
    std::unique_ptr<KeyIndex> index;
  };

  Table table_;
  std::vector<Searches> searches_;  ///< by column
};

void set_result(sqlite3_context* context, const SqlValue& value);

}  // namespace jitprobe::trace::sql
