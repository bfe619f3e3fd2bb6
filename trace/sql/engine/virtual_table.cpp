#include "trace/sql/engine/virtual_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "trace/sql/engine/query_plan.h"

namespace jitprobe::trace::sql {
namespace {

struct Connection : sqlite3_vtab {
  VirtualTable* source;
};

/// Walks over places, which are rows or, with an index, positions in a list of rows.
class Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(VirtualTable& source) : sqlite3_vtab_cursor(), source_(source) {}

  const Table& table() const { return source_.table(); }
  bool at_end() const { return left_ == 0; }
  size_t row() const { return listed_ != nullptr ? listed_[place_] : place_; }

  void start(const Selection& rows) {
    listed_ = nullptr;
    filter_ = nullptr;
    key_ = rows.key;
    backwards_ = rows.backwards;
    place_ = rows.first;
    left_ = rows.end - rows.first;
    if (rows.order_column) {
      walk_list(source_.index_of(*rows.order_column).all_rows());
    } else if (rows.key_column) {
      if (const KeyIndex* index = source_.index_if_worthwhile(*rows.key_column, left_)) {
        const std::span<const uint32_t> all = index->rows_with(rows.key);
        walk_list(
            {std::ranges::lower_bound(all, rows.first), std::ranges::lower_bound(all, rows.end)});
      } else {
        filter_ = &table().columns[*rows.key_column].key;
      }
    }
    if (backwards_) place_ += left_ - 1;
    skip_mismatches();
  }

  void next() {
    step();
    skip_mismatches();
  }

 private:
  void walk_list(std::span<const uint32_t> rows) {
    listed_ = rows.data();
    place_ = 0;
    left_ = rows.size();
  }

  void step() {
    --left_;
    place_ = backwards_ ? place_ - 1 : place_ + 1;
  }

  void skip_mismatches() {
    while (filter_ != nullptr && !at_end() && (*filter_)(place_) != key_) step();
  }

  VirtualTable& source_;
  const uint32_t* listed_ = nullptr;
  const IntOfRow* filter_ = nullptr;
  int64_t key_ = 0;
  size_t place_ = 0;
  size_t left_ = 0;
  bool backwards_ = false;
};

VirtualTable& source_of(sqlite3_vtab* table) { return *static_cast<Connection*>(table)->source; }
Cursor& cursor_of(sqlite3_vtab_cursor* cursor) { return *static_cast<Cursor*>(cursor); }

/// No exception may pass through SQLite, and lack of memory is the only one here.
int guarded(const auto& work) {
  try {
    work();
    return SQLITE_OK;
  } catch (const std::exception&) {
    return SQLITE_NOMEM;
  }
}

std::string declaration_of(const Table& table) {
  std::string columns;
  for (const Column& column : table.columns) {
    columns += fmt::format("{}\"{}\" {}", columns.empty() ? "" : ", ", column.name, column.type);
  }
  return fmt::format("CREATE TABLE x({})", columns);
}

int connect(sqlite3* database, void* source, int /*count*/, const char* const* /*arguments*/,
            sqlite3_vtab** table, char** /*error*/) {
  return guarded([&] {
    auto* own = static_cast<VirtualTable*>(source);
    if (sqlite3_declare_vtab(database, declaration_of(own->table()).c_str()) != SQLITE_OK) {
      throw std::bad_alloc();
    }
    *table = new Connection{{}, own};
  });
}

int disconnect(sqlite3_vtab* table) {
  delete static_cast<Connection*>(table);
  return SQLITE_OK;
}

constexpr sqlite3_module kModule = {
    .xCreate = connect,
    .xConnect = connect,
    .xBestIndex =
        [](sqlite3_vtab* table, sqlite3_index_info* info) {
          return guarded([&] { plan_query(source_of(table).table(), *info); });
        },
    .xDisconnect = disconnect,
    .xDestroy = disconnect,
    .xOpen =
        [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
          return guarded([&] { *cursor = new Cursor(source_of(table)); });
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete &cursor_of(cursor);
          return SQLITE_OK;
        },
    .xFilter =
        [](sqlite3_vtab_cursor* base, int flags, const char* plan, int count,
           sqlite3_value** operands) {
          Cursor& cursor = cursor_of(base);
          return guarded([&] {
            cursor.start(select_rows(cursor.table(), flags, plan, std::span(operands, count)));
          });
        },
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          cursor_of(cursor).next();
          return SQLITE_OK;
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return cursor_of(cursor).at_end() ? 1 : 0; },
    .xColumn =
        [](sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
          const Cursor& cursor = cursor_of(base);
          return guarded(
              [&] { set_result(context, cursor.table().columns[column][cursor.row()]); });
        },
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
          *id = static_cast<sqlite3_int64>(cursor_of(cursor).row());
          return SQLITE_OK;
        },
};

}  // namespace

void set_result(sqlite3_context* context, const SqlValue& value) {
  // SQLite takes a null pointer for NULL, also where the size is 0.
  if (const auto* number = std::get_if<int64_t>(&value)) {
    sqlite3_result_int64(context, *number);
  } else if (const auto* text = std::get_if<std::string_view>(&value)) {
    sqlite3_result_text64(context, text->empty() ? "" : text->data(), text->size(),
                          SQLITE_TRANSIENT, SQLITE_UTF8);
  } else if (const auto* real = std::get_if<double>(&value)) {
    sqlite3_result_double(context, *real);
  } else if (const auto* blob = std::get_if<std::span<const std::byte>>(&value)) {
    sqlite3_result_blob64(context, blob->empty() ? static_cast<const void*>("") : blob->data(),
                          blob->size(), SQLITE_TRANSIENT);
  }
}

VirtualTable::VirtualTable(Table table)
    : table_(std::move(table)), searches_(table_.columns.size()) {}

int VirtualTable::add_to(sqlite3* database) {
  const std::string module = fmt::format("_{}_columns", table_.name);
  const int result = sqlite3_create_module(database, module.c_str(), &kModule, this);
  if (result != SQLITE_OK) return result;
  const std::string sql = fmt::format("CREATE VIRTUAL TABLE {} USING {}", table_.name, module);
  return sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr);
}

const KeyIndex& VirtualTable::index_of(size_t column) {
  std::unique_ptr<KeyIndex>& index = searches_[column].index;
  if (!index) index = std::make_unique<KeyIndex>(table_.columns[column], table_.size());
  return *index;
}

const KeyIndex* VirtualTable::index_if_worthwhile(size_t column, size_t rows) {
  Searches& searches = searches_[column];
  searches.rows_read += rows;
  const uint64_t size = table_.size();
  if (!searches.index && (searches.rows_read <= 2 * size || size > KeyIndex::kMaxRows)) {
    return nullptr;
  }
  return &index_of(column);
}

void VirtualTable::drop_indexes() {
  for (Searches& searches : searches_) searches = {};
}

}  // namespace jitprobe::trace::sql
