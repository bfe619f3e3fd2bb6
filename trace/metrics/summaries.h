// Small tables that sum up large ones, where SQL's sorting and window functions would take minutes.
// Each is worked out when a query first reads it, so loading a trace does not pay for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "trace/sql/stores/storage.h"

namespace jitprobe::trace::sql {

/// SQL that makes the views which the metrics share.
extern const char* const kMetricViews;

/// They refer to the storage.
std::vector<Table> summary_tables(const Storage& storage);

// For the summaries themselves.

/// The stored tables, by name.
class Sources {
 public:
  explicit Sources(const Storage& stored) : storage(stored), tables_(stored.tables()) {}

  const Storage& storage;

  size_t size(std::string_view table) const { return find(table).size(); }
  const Column& column(std::string_view table, std::string_view name) const;
  /// A column that is never NULL, or else has ids or interned text, with kNone for NULL.
  IntOfRow integers(std::string_view table, std::string_view name) const;

 private:
  const Table& find(std::string_view table) const;

  std::vector<Table> tables_;
};

/// Text and blobs point into the storage.
using Rows = std::vector<std::vector<SqlValue>>;

Rows transition_rows(const Sources& sources);
Rows chain_rows(const Sources& sources);
Rows slice_total_rows(const Sources& sources);
Rows slice_stack_rows(const Sources& sources);
Rows region_rows(const Sources& sources);
Rows frequent_value_rows(const Sources& sources);
Rows function_total_rows(const Sources& sources);
Rows function_tier_rows(const Sources& sources);
Rows function_call_rows(const Sources& sources);
Rows sample_stack_rows(const Sources& sources);

}  // namespace jitprobe::trace::sql
