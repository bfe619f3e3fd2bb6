// A plan has two letters for each operand: its column, counted from 'A', and its comparison.
#include "trace/sql/engine/query_plan.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <string>

#include "trace/sql/engine/row_search.h"

namespace jitprobe::trace::sql {
namespace {

constexpr int kBackwards = 1;
/// The flags above it hold the order's column plus one.
constexpr int kOrderShift = 1;

std::optional<char> letter_of(unsigned char comparison) {
  switch (comparison) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return '=';
    case SQLITE_INDEX_CONSTRAINT_LT: return '<';
    case SQLITE_INDEX_CONSTRAINT_LE: return '[';
    case SQLITE_INDEX_CONSTRAINT_GT: return '>';
    case SQLITE_INDEX_CONSTRAINT_GE: return ']';
    default: return std::nullopt;
  }
}

bool is_in_row_order(const Column& column) {
  return column.lookup == Lookup::row || column.lookup == Lookup::sorted;
}

/// Whether the table's own order, or its reverse, is the one wanted.
bool wants_row_order(const Table& table, const sqlite3_index_info& info) {
  const std::span terms(info.aOrderBy, info.nOrderBy);
  for (const auto& term : terms) {
    if (term.iColumn < 0 || term.desc != terms[0].desc) return false;
    const Column& column = table.columns[term.iColumn];
    if (column.lookup == Lookup::row) return true;  // Later terms have no ties to break.
    if (column.lookup != Lookup::sorted) return false;
  }
  return true;
}

void plan_order(const Table& table, sqlite3_index_info& info, bool reads_all) {
  if (info.nOrderBy == 0) return;
  const auto& first = info.aOrderBy[0];
  if (wants_row_order(table, info)) {
    info.orderByConsumed = 1;
  } else if (reads_all && info.nOrderBy == 1 && first.iColumn >= 0 &&
             table.columns[first.iColumn].lookup == Lookup::keyed &&
             table.size() <= KeyIndex::kMaxRows) {
    info.orderByConsumed = 1;
    info.idxNum = (first.iColumn + 1) << kOrderShift;
  }
  if (info.orderByConsumed != 0 && first.desc != 0) info.idxNum |= kBackwards;
}

/// The integers next to an operand. They are the same, unless it has a fraction.
struct Neighbours {
  int64_t below;
  int64_t above;
};

std::optional<Neighbours> neighbours_of(sqlite3_value* operand) {
  if (sqlite3_value_type(operand) == SQLITE_INTEGER) {
    const int64_t value = sqlite3_value_int64(operand);
    return Neighbours{value, value};
  }
  if (sqlite3_value_type(operand) != SQLITE_FLOAT) return std::nullopt;
  const double value = sqlite3_value_double(operand);
  if (std::abs(value) >= 0x1p63) return std::nullopt;
  return Neighbours{static_cast<int64_t>(std::floor(value)),
                    static_cast<int64_t>(std::ceil(value))};
}

void narrow_range(Selection& rows, const Column& column, size_t size, char comparison,
                  Neighbours operand) {
  const auto from = [&](int64_t key) { return first_row_from(column, size, key); };
  const auto past = [&](int64_t key) { return key == INT64_MAX ? size : from(key + 1); };
  if (comparison == '=' || comparison == ']')
    rows.first = std::max(rows.first, from(operand.above));
  if (comparison == '=' || comparison == '[') rows.end = std::min(rows.end, past(operand.below));
  if (comparison == '>') rows.first = std::max(rows.first, past(operand.below));
  if (comparison == '<') rows.end = std::min(rows.end, from(operand.above));
}

/// Nothing if the operand has another type, which SQLite may convert. kNone if no row can match.
std::optional<int64_t> key_of(const Column& column, sqlite3_value* operand) {
  if (column.texts == nullptr) {
    const std::optional<Neighbours> number = neighbours_of(operand);
    if (!number) return std::nullopt;
    return number->below;
  }
  if (sqlite3_value_type(operand) != SQLITE_TEXT) return std::nullopt;
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(operand));
  if (text == nullptr) throw std::bad_alloc();
  const auto size = static_cast<size_t>(sqlite3_value_bytes(operand));
  return column.texts->find({text, size}).value_or(kNone);
}

}  // namespace

void plan_query(const Table& table, sqlite3_index_info& info) {
  const auto size = static_cast<double>(std::max<size_t>(table.size(), 1));
  double rows = size;
  double cost_to_start = 1;
  bool has_key = false;
  std::string plan;
  for (int i = 0; i < info.nConstraint; ++i) {
    const auto& condition = info.aConstraint[i];
    const std::optional<char> comparison = letter_of(condition.op);
    if (condition.usable == 0 || condition.iColumn < 0 || !comparison) continue;
    const Column& column = table.columns[condition.iColumn];
    if (is_in_row_order(column)) {
      const double equal_rows = column.lookup == Lookup::row ? 1 : 2;
      rows = comparison == '=' ? std::min(rows, equal_rows) : rows / 4;
      if (column.lookup == Lookup::sorted) cost_to_start += 1;
    } else if (column.lookup == Lookup::keyed && comparison == '=' &&
               sqlite3_stricmp(sqlite3_vtab_collation(&info, i), "BINARY") == 0) {
      // A name is shared by many rows; an id in a join, mostly by few.
      if (!has_key) rows = column.texts != nullptr ? rows / 8 : std::sqrt(rows);
      has_key = true;
      cost_to_start += 2;
    } else {
      continue;
    }
    plan += {static_cast<char>('A' + condition.iColumn), *comparison};
    info.aConstraintUsage[i].argvIndex = static_cast<int>(plan.size() / 2);
  }
  plan_order(table, info, plan.empty());
  info.estimatedRows = static_cast<int64_t>(std::ceil(rows));
  info.estimatedCost = plan.empty() ? size + 8 : std::min(cost_to_start, 7.0) + rows;
  info.idxStr = sqlite3_mprintf("%s", plan.c_str());
  if (info.idxStr == nullptr) throw std::bad_alloc();
  info.needToFreeIdxStr = 1;
}

Selection select_rows(const Table& table, int flags, const char* plan,
                      std::span<sqlite3_value*> operands) {
  const size_t size = table.size();
  Selection rows = {.end = size, .backwards = (flags & kBackwards) != 0};
  if (flags >> kOrderShift != 0) rows.order_column = (flags >> kOrderShift) - 1;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (sqlite3_value_type(operands[i]) == SQLITE_NULL) return {};
    const size_t index = plan[2 * i] - 'A';
    const Column& column = table.columns[index];
    if (is_in_row_order(column)) {
      if (const std::optional<Neighbours> operand = neighbours_of(operands[i])) {
        narrow_range(rows, column, size, plan[(2 * i) + 1], *operand);
      }
    } else if (const std::optional<int64_t> key = key_of(column, operands[i])) {
      if (*key < 0) return {};
      // Of several keys, the highest is likely to be from the column with the most values.
      if (rows.key_column && (column.texts != nullptr || *key < rows.key)) continue;
      rows.key_column = index;
      rows.key = *key;
    }
  }
  return rows.first < rows.end ? rows : Selection();
}

}  // namespace jitprobe::trace::sql
