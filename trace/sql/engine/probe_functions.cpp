#include "trace/sql/engine/probe_functions.h"

#include <new>
#include <numeric>

#include "printer/listing.h"
#include "trace/model/source_lines.h"
#include "trace/sql/engine/virtual_table.h"

namespace jitprobe::trace::sql {
namespace {

constexpr const char* kDeclaration =
    "CREATE TABLE x(address INTEGER, offset INTEGER, size INTEGER, text TEXT, site_id INTEGER, "
    "file TEXT, line INTEGER, samples INTEGER, code_id INTEGER HIDDEN)";
enum class LineColumn : uint8_t {
  address,
  offset,
  size,
  text,
  site_id,
  file,
  line,
  samples,
  code_id
};

struct Listings : sqlite3_vtab {
  const ProbeStore* probes = nullptr;
};

struct Cursor : sqlite3_vtab_cursor {
  int64_t code_id = 0;
  const ProbeStore::CodeRow* code = nullptr;
  std::vector<ListingLine> lines;
  size_t row = 0;
};

Cursor& cursor_of(sqlite3_vtab_cursor* base) { return *static_cast<Cursor*>(base); }

int64_t id_in(sqlite3_value* value) {
  return sqlite3_value_numeric_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : kNone;
}

int fail(sqlite3_vtab* table, const char* message) {
  sqlite3_free(table->zErrMsg);
  table->zErrMsg = sqlite3_mprintf("%s", message);
  return SQLITE_ERROR;
}

int connect(sqlite3* database, void* probes, int /*count*/, const char* const* /*arguments*/,
            sqlite3_vtab** table, char** /*error*/) {
  if (const int code = sqlite3_declare_vtab(database, kDeclaration); code != SQLITE_OK) return code;
  *table = new (std::nothrow) Listings{{}, static_cast<const ProbeStore*>(probes)};
  return *table != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

int plan(sqlite3_vtab* table, sqlite3_index_info* info) {
  bool has_code = false;
  for (int i = 0; i < info->nConstraint; ++i) {
    const auto& constraint = info->aConstraint[i];
    if (constraint.iColumn != static_cast<int>(LineColumn::code_id)) continue;
    if (constraint.op != SQLITE_INDEX_CONSTRAINT_EQ) continue;
    has_code = true;
    if (constraint.usable == 0) continue;
    info->aConstraintUsage[i] = {.argvIndex = 1, .omit = 1};
    info->estimatedCost = 1000;
    return SQLITE_OK;
  }
  return has_code ? SQLITE_CONSTRAINT
                  : fail(table, "disassembly takes the id of a row of `code`: disassembly(0)");
}

int start(sqlite3_vtab_cursor* base, int /*plan*/, const char* /*name*/, int /*count*/,
          sqlite3_value** operands) try {
  const ProbeStore& probes = *static_cast<Listings*>(base->pVtab)->probes;
  Cursor& cursor = cursor_of(base);
  cursor.row = 0;
  const int64_t id = id_in(operands[0]);
  if (cursor.code != nullptr && cursor.code_id == id) return SQLITE_OK;
  cursor.lines.clear();
  cursor.code_id = id;
  cursor.code = probes.code(id);
  if (cursor.code != nullptr) {
    std::vector<uint32_t> starts;
    starts.reserve(cursor.code->samples.size());
    for (const auto& [offset, count] : cursor.code->samples) starts.push_back(offset);
    cursor.lines = list_code(probes.architecture(), cursor.code->bytes, cursor.code->address,
                             cursor.code->probes, starts);
  }
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_NOMEM;
} catch (const std::exception& error) {
  return fail(base->pVtab, error.what());
}

int64_t samples_in(const ProbeStore::CodeRow& code, const ListingLine& line) {
  return std::accumulate(code.samples.lower_bound(line.offset),
                         code.samples.lower_bound(line.offset + line.size), int64_t{0},
                         [](int64_t sum, const auto& entry) { return sum + entry.second; });
}

int read(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const Cursor& cursor = cursor_of(base);
  const ListingLine& line = cursor.lines[cursor.row];
  const bool is_probe = line.kind == LineKind::probe;
  const SourceLine* source = source_line_at(cursor.code->lines, line.offset);
  switch (static_cast<LineColumn>(column)) {
    case LineColumn::address:
      sqlite3_result_int64(context, static_cast<int64_t>(cursor.code->address + line.offset));
      break;
    case LineColumn::offset: sqlite3_result_int64(context, line.offset); break;
    case LineColumn::size: sqlite3_result_int64(context, line.size); break;
    case LineColumn::text:
      if (!is_probe) set_result(context, line.text);
      break;
    case LineColumn::site_id:
      if (is_probe) sqlite3_result_int64(context, cursor.code->probe_sites[line.probe]);
      break;
    case LineColumn::file:
      if (source != nullptr) set_result(context, source->file);
      break;
    case LineColumn::line:
      if (source != nullptr) sqlite3_result_int64(context, source->line);
      break;
    case LineColumn::samples: sqlite3_result_int64(context, samples_in(*cursor.code, line)); break;
    case LineColumn::code_id: sqlite3_result_int64(context, cursor.code_id); break;
  }
  return SQLITE_OK;
}

constexpr sqlite3_module kDisassembly = {
    .xConnect = connect,
    .xBestIndex = plan,
    .xDisconnect =
        [](sqlite3_vtab* table) {
          delete static_cast<Listings*>(table);
          return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab* /*table*/, sqlite3_vtab_cursor** cursor) {
          *cursor = new (std::nothrow) Cursor{};
          return *cursor != nullptr ? SQLITE_OK : SQLITE_NOMEM;
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete &cursor_of(cursor);
          return SQLITE_OK;
        },
    .xFilter = start,
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          ++cursor_of(cursor).row;
          return SQLITE_OK;
        },
    .xEof =
        [](sqlite3_vtab_cursor* cursor) {
          return cursor_of(cursor).row < cursor_of(cursor).lines.size() ? 0 : 1;
        },
    .xColumn = read,
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
          *id = static_cast<sqlite3_int64>(cursor_of(cursor).row);
          return SQLITE_OK;
        },
};

void hit_text(sqlite3_context* context, int /*count*/, sqlite3_value** operands) try {
  const auto& probes = *static_cast<const ProbeStore*>(sqlite3_user_data(context));
  if (const auto text = probes.text_of_hit(id_in(operands[0]))) set_result(context, *text);
} catch (const std::bad_alloc&) {
  sqlite3_result_error_nomem(context);
} catch (const std::exception& error) {
  sqlite3_result_error(context, error.what(), -1);
}

}  // namespace

int add_disassembly(sqlite3* database, const ProbeStore& probes) {
  return sqlite3_create_module(database, "disassembly", &kDisassembly,
                               const_cast<ProbeStore*>(&probes));
}

int add_hit_text(sqlite3* database, const ProbeStore& probes) {
  return sqlite3_create_function(database, "hit_text", 1, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                 const_cast<ProbeStore*>(&probes), hit_text, nullptr, nullptr);
}

}  // namespace jitprobe::trace::sql
