#include "trace/sql/columns/table.h"

#include <utility>

namespace jitprobe::trace::sql {

SqlValue Column::operator[](size_t row) const {
  if (lookup == Lookup::scan) return value(row);
  const int64_t number = key(row);
  if (lookup == Lookup::keyed && number == kNone) return {};
  if (texts != nullptr) return (*texts)[number];
  return number;
}

IntOfRow stored(const IntColumn& column) {
  return [&column](size_t row) { return column[row]; };
}

Column row_number(std::string_view name) {
  return {name, "INTEGER", Lookup::row, [](size_t row) { return static_cast<int64_t>(row); }};
}

Column sorted(std::string_view name, IntOfRow key) {
  return {name, "INTEGER", Lookup::sorted, std::move(key)};
}

Column reference(std::string_view name, IntOfRow id) {
  return {name, "INTEGER", Lookup::keyed, std::move(id)};
}

Column interned(std::string_view name, const StringPool& texts, IntOfRow id) {
  return {
      .name = name, .type = "TEXT", .lookup = Lookup::keyed, .key = std::move(id), .texts = &texts};
}

Column computed(std::string_view name, std::string_view type, ValueOfRow value) {
  return {.name = name, .type = type, .value = std::move(value)};
}

Column integer(std::string_view name, IntOfRow value) {
  return computed(name, "INTEGER", std::move(value));
}

Column optional_integer(std::string_view name, IntOfRow value, int64_t none) {
  return computed(name, "INTEGER", [value = std::move(value), none](size_t row) {
    const int64_t number = value(row);
    return number == none ? SqlValue() : SqlValue(number);
  });
}

Column absent(std::string_view name, std::string_view type) {
  return computed(name, type, [](size_t) { return SqlValue(); });
}

}  // namespace jitprobe::trace::sql
