// The table `args`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "trace/model/tracks.h"
#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

/// An Argument that has outlived its event.
struct StoredArgument {
  int64_t key;
  int64_t type;  ///< its place in Argument's variant
  int64_t bits;  ///< text is interned
};

class ArgumentStore {
 public:
  explicit ArgumentStore(StringPool& texts) : texts_(texts) {}

  StoredArgument keep(const Argument& argument);
  /// Returns the arg_set_id, which is kNone for no arguments. Of two with one key, the later stays.
  int64_t add_set(std::span<StoredArgument> arguments);

  SqlValue find(int64_t set, std::string_view key) const;
  Table table() const;

 private:
  size_t first_row_of(int64_t set) const;
  SqlValue value_at(size_t row) const;
  SqlValue display_value_at(size_t row) const;
  SqlValue flat_key_at(size_t row) const;

  StringPool& texts_;
  IntColumn sets_, keys_, types_, bits_;
  IntColumn first_rows_;  ///< by set
  mutable std::string last_text_;
};

}  // namespace jitprobe::trace::sql
