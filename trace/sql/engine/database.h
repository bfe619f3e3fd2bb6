// SQLite over the tables of one trace. It can't name a file.
#pragma once

#include <jitprobe/trace_processor.h>

#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "trace/sql/engine/virtual_table.h"
#include "trace/sql/stores/storage.h"

namespace jitprobe::trace::sql {

class Database {
 public:
  explicit Database(const Storage& storage);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  /// `views` is SQL that makes views of them.
  void add(std::vector<Table> tables, const char* views);

  /// Runs each statement, and gives `name` to the results. An error says where in `sql` it is.
  void run(std::string_view sql, RowSink& rows, std::string_view name = {});

  void set_progress_handler(std::function<bool()> handler) { on_progress_ = std::move(handler); }
  void cancel() { sqlite3_interrupt(database_.get()); }

 private:
  void forbid_files();
  void report_progress();
  /// Returns SQLite's result code.
  int step_through(sqlite3_stmt* statement, RowSink& rows, std::string_view name);
  [[noreturn]] void fail(int code, std::string_view sql, size_t statement_start) const;

  std::deque<VirtualTable> tables_;
  std::function<bool()> on_progress_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace jitprobe::trace::sql
