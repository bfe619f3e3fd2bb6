// How stored columns show themselves to SQL, and by what they can be looked up.
#pragma once

#include <jitprobe/trace_processor.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/sql/columns/int_column.h"
#include "trace/sql/columns/string_pool.h"

namespace jitprobe::trace::sql {

using IntOfRow = std::function<int64_t(size_t row)>;
using ValueOfRow = std::function<SqlValue(size_t row)>;

enum class Lookup : uint8_t {
  scan,
  row,     ///< the value is the row's number
  sorted,  ///< values never fall from row to row
  keyed,   ///< values are small ids, or kNone, so that an index is cheap to make
};

struct Column {
  std::string_view name;
  std::string_view type;  ///< SQL's
  Lookup lookup = Lookup::scan;
  IntOfRow key;                       ///< of a column that has a look-up
  ValueOfRow value;                   ///< of one that has none
  const StringPool* texts = nullptr;  ///< if the keys stand for text
  /// Optional, in place of a binary search: the first row whose key is at least this.
  std::function<size_t(int64_t key)> first_row;

  SqlValue operator[](size_t row) const;
};

struct Table {
  std::string_view name;
  std::function<size_t()> size;
  std::vector<Column> columns;
};

/// `column` must outlive the result, as must all that the functions below refer to.
IntOfRow stored(const IntColumn& column);
/// A member of each element.
template <typename Row, typename Member>
auto stored(const std::vector<Row>& rows, Member Row::* member) {
  return [&rows, member](size_t row) { return rows[row].*member; };
}
std::function<size_t()> size_of_table(const auto& rows) {
  return [&rows] { return rows.size(); };
}

Column row_number(std::string_view name);
Column sorted(std::string_view name, IntOfRow key);
/// The id of a row in some table, or kNone.
Column reference(std::string_view name, IntOfRow id);
Column interned(std::string_view name, const StringPool& texts, IntOfRow id);
Column integer(std::string_view name, IntOfRow value);
/// NULL where the value is `none`.
Column optional_integer(std::string_view name, IntOfRow value, int64_t none = kNone);
Column computed(std::string_view name, std::string_view type, ValueOfRow value);
/// One of Perfetto's that is always NULL here.
Column absent(std::string_view name, std::string_view type = "INTEGER");

}  // namespace jitprobe::trace::sql
