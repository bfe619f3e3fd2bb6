#pragma once

#include <cstdint>
#include <string_view>

#include "trace/model/text_pool.h"
#include "trace/sql/columns/int_column.h"

namespace jitprobe::trace::sql {

/// The texts of all tables. Columns hold their ids.
class StringPool : public TextPool {
 public:
  /// Where no name and an empty one are the same.
  int64_t intern_or_none(std::string_view text) { return text.empty() ? kNone : intern(text); }
};

}  // namespace jitprobe::trace::sql
