#include "trace/sql/engine/database.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>
#include <vector>

#include "printer/escape.h"
#include "printer/width.h"
#include "trace/sql/engine/probe_functions.h"

namespace jitprobe::trace::sql {
namespace {

constexpr size_t kMaxSqlBytes = size_t{64} << 20;
constexpr int kStepsBetweenProgress = 100'000;

/// For calls that fail only for lack of memory.
void check(int code) {
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
  if (code != SQLITE_OK) throw Exception(fmt::format("SQLite: {}", sqlite3_errstr(code)));
}

int authorize(void* /*data*/, int action, const char* subject, const char* /*detail*/,
              const char* /*database*/, const char* /*view*/) {
  // Other pragmas name folders, start threads or limit the whole process.
  constexpr std::array kPragmas = {"table_info",    "table_xinfo",        "table_list",
                                   "index_info",    "index_xinfo",        "index_list",
                                   "function_list", "case_sensitive_like"};
  const auto is_subject = [&](const char* name) { return sqlite3_stricmp(name, subject) == 0; };
  // VACUUM INTO attaches its file too.
  if (action == SQLITE_ATTACH) return SQLITE_DENY;
  if (action == SQLITE_PRAGMA && std::ranges::none_of(kPragmas, is_subject)) return SQLITE_DENY;
  return SQLITE_OK;
}

void extract_arg(sqlite3_context* context, int /*count*/, sqlite3_value** operands) {
  const auto* key = reinterpret_cast<const char*>(sqlite3_value_text(operands[1]));
  if (key == nullptr || sqlite3_value_type(operands[0]) != SQLITE_INTEGER) return;
  const auto& arguments = *static_cast<const ArgumentStore*>(sqlite3_user_data(context));
  set_result(context, arguments.find(sqlite3_value_int64(operands[0]), key));
}

SqlValue value_of(sqlite3_stmt* statement, int column) {
  const auto size = [&] { return static_cast<size_t>(sqlite3_column_bytes(statement, column)); };
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER: return int64_t{sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT: return sqlite3_column_double(statement, column);
    case SQLITE_TEXT: {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      if (text == nullptr) throw std::bad_alloc();
      return std::string_view(text, size());
    }
    case SQLITE_BLOB: {
      const auto* bytes = static_cast<const std::byte*>(sqlite3_column_blob(statement, column));
      if (bytes == nullptr && size() > 0) throw std::bad_alloc();
      return std::span(bytes, size());
    }
    default: return {};
  }
}

/// The characters that start from byte `first` up to byte `end`.
std::string_view whole_characters(std::string_view text, size_t first, size_t end) {
  while (first < text.size() && !starts_character(text[first])) ++first;
  while (end < text.size() && !starts_character(text[end])) ++end;
  return text.substr(first, end - first);
}

/// "line 1, column 8", and below it that line with a caret.
std::string place_in(std::string_view sql, size_t offset) {
  constexpr size_t kContext = 60;
  const size_t line_start = sql.substr(0, offset).rfind('\n') + 1;
  const std::string_view before = sql.substr(line_start, offset - line_start);
  const std::string_view after = sql.substr(offset, sql.find_first_of("\r\n", offset) - offset);
  const std::string shown = escaped(
      whole_characters(before, before.size() - std::min(before.size(), kContext), before.size()));
  return fmt::format("line {}, column {}\n  {}{}\n  {}^",
                     std::ranges::count(sql.substr(0, offset), '\n') + 1, characters_in(before) + 1,
                     shown, escaped(whole_characters(after, 0, kContext)),
                     std::string(width_of(shown), ' '));
}

}  // namespace

Database::Database(const Storage& storage) : database_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened);
  check(code);
  add(storage.tables(), Storage::kViews);
  check(sqlite3_create_function(opened, "extract_arg", 2, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                const_cast<ArgumentStore*>(&storage.arguments()), extract_arg,
                                nullptr, nullptr));
  check(add_disassembly(opened, storage.probes()));
  check(add_hit_text(opened, storage.probes()));
  forbid_files();
  report_progress();
}

void Database::add(std::vector<Table> tables, const char* views) {
  for (Table& table : tables) check(tables_.emplace_back(std::move(table)).add_to(database_.get()));
  check(sqlite3_exec(database_.get(), views, nullptr, nullptr, nullptr));
}

void Database::forbid_files() {
  sqlite3* database = database_.get();
  check(sqlite3_set_authorizer(database, authorize, nullptr));
  check(sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
  check(sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, nullptr));
  check(sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, nullptr));
}

void Database::report_progress() {
  const auto wants_to_stop = [](void* data) {
    const auto& handler = *static_cast<std::function<bool()>*>(data);
    try {
      return handler && !handler() ? 1 : 0;
    } catch (...) {
      return 1;
    }
  };
  sqlite3_progress_handler(database_.get(), kStepsBetweenProgress, wants_to_stop, &on_progress_);
}

void Database::run(std::string_view sql, RowSink& rows, std::string_view name) {
  if (sql.size() > kMaxSqlBytes) throw Exception("the SQL is longer than 64 MiB");
  if (const size_t nul = sql.find('\0'); nul != std::string_view::npos) {
    throw Exception("the SQL has a NUL byte, as UTF-16 does; use UTF-8. It is at " +
                    place_in(sql, nul));
  }
  // Without a NUL at its end, SQLite would copy all the rest for each statement.
  const std::string text(sql);
  const auto finalize = [this](sqlite3_stmt* statement) {
    sqlite3_finalize(statement);
    for (VirtualTable& table : tables_) table.drop_indexes();
  };
  for (const char* rest = text.c_str(); *rest != '\0';) {
    const size_t start = rest - text.c_str();
    sqlite3_stmt* prepared = nullptr;
    int code = sqlite3_prepare_v2(database_.get(), rest, -1, &prepared, &rest);
    const std::unique_ptr<sqlite3_stmt, decltype(finalize)> statement(prepared, finalize);
    if (statement) code = step_through(prepared, rows, name);
    if (code != SQLITE_OK) fail(code, sql, start);
  }
}

int Database::step_through(sqlite3_stmt* statement, RowSink& rows, std::string_view name) {
  int code = sqlite3_step(statement);
  if (code != SQLITE_ROW && code != SQLITE_DONE) return code;
  const int width = sqlite3_column_count(statement);
  if (width == 0) return SQLITE_OK;

  std::vector<std::string> columns;
  for (int i = 0; i < width; ++i) {
    const char* column = sqlite3_column_name(statement, i);
    if (column == nullptr) return SQLITE_NOMEM;
    columns.emplace_back(column);
  }
  rows.on_table(name, columns);
  std::vector<SqlValue> row(width);
  for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
    for (int i = 0; i < width; ++i) row[i] = value_of(statement, i);
    rows.on_row(row);
  }
  if (code != SQLITE_DONE) return code;
  rows.on_table_end();
  return SQLITE_OK;
}

void Database::fail(int code, std::string_view sql, size_t statement_start) const {
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
  if (code == SQLITE_INTERRUPT) throw Exception("the query was cancelled");
  std::string message = escaped(sqlite3_errmsg(database_.get()));
  if (code == SQLITE_AUTH) message += ": a query can't use files or change SQLite's settings";
  if (const int offset = sqlite3_error_offset(database_.get()); offset >= 0) {
    throw Exception(fmt::format("{}, at {}", message,
                                place_in(sql, std::min(statement_start + offset, sql.size()))));
  }
  const size_t start = std::min(sql.find_first_not_of(" \t\r\n", statement_start), sql.size());
  throw Exception(fmt::format("{}, in the statement at {}", message, place_in(sql, start)));
}

}  // namespace jitprobe::trace::sql
