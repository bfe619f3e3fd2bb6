#include "trace/metrics/summaries.h"

#include <jitprobe/exception.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

namespace jitprobe::trace::sql {
namespace {

class Summary {
 public:
  Summary(std::shared_ptr<const Sources> sources, Rows (*compute)(const Sources&))
      : sources_(std::move(sources)), compute_(compute) {}

  const Rows& rows() {
    if (!rows_ || !is_final_) rows_ = compute_(*sources_);
    is_final_ = sources_->storage.is_loaded();
    return *rows_;
  }

 private:
  std::shared_ptr<const Sources> sources_;
  Rows (*compute_)(const Sources&);
  std::optional<Rows> rows_;
  bool is_final_ = false;
};

std::string_view type_of(std::string_view column) {
  if (column == "value") return "BLOB";  // To SQLite: of any type.
  return column == "name" || column == "module" || column == "kind" || column == "tier" ? "TEXT"
                                                                                        : "INTEGER";
}

}  // namespace

const char* const kMetricViews = "CREATE VIEW labelled_site AS SELECT * FROM probe_site";

const Table& Sources::find(std::string_view table) const {
  const auto found = std::ranges::find(tables_, table, &Table::name);
  if (found == tables_.end()) throw Exception("there is no table " + std::string(table));
  return *found;
}

const Column& Sources::column(std::string_view table, std::string_view name) const {
  const std::vector<Column>& columns = find(table).columns;
  const auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) throw Exception("there is no column " + std::string(name));
  return *found;
}

IntOfRow Sources::integers(std::string_view table, std::string_view name) const {
  const Column& found = column(table, name);
  if (found.key) return found.key;
  return [&found](size_t row) { return std::get<int64_t>(found.value(row)); };
}

std::vector<Table> summary_tables(const Storage& storage) {
  const auto sources = std::make_shared<const Sources>(storage);
  const auto table = [&](std::string_view name, Rows (*compute)(const Sources&),
                         std::initializer_list<std::string_view> columns) {
    const auto summary = std::make_shared<Summary>(sources, compute);
    Table result = {name, [summary] { return summary->rows().size(); }, {row_number("id")}};
    for (size_t index = 0; const std::string_view column : columns) {
      result.columns.push_back(computed(column, type_of(column), [summary, index](size_t row) {
        return summary->rows()[row][index];
      }));
      ++index;
    }
    return result;
  };
  return {
      table("probe_transition", transition_rows,
            {"from_site_id", "to_site_id", "count", "dur", "own_dur"}),
      table("probe_chain", chain_rows,
            {"site_id_1", "site_id_2", "site_id_3", "site_id_4", "count"}),
      table("slice_total", slice_total_rows,
            {"name", "count", "self_dur", "total_dur", "own_dur", "off_cpu_dur", "unfinished"}),
      table("slice_stack", slice_stack_rows, {"parent_id", "name", "self_dur", "own_dur"}),
      table("region_total", region_rows,
            {"name", "count", "total_dur", "min_dur", "median_dur", "p99_dur", "max_dur",
             "on_cpu_dur", "off_cpu_dur", "unfinished", "own_dur"}),
      table("frequent_value", frequent_value_rows,
            {"site_id", "name", "value", "count", "distinct_values"}),
      table("function_total", function_total_rows,
            {"name", "module", "kind", "samples", "self_dur", "total_dur"}),
      table("function_tier", function_tier_rows, {"function_id", "tier", "self_dur", "total_dur"}),
      table("function_call", function_call_rows, {"caller_id", "callee_id", "total_dur"}),
      table("sample_stack", sample_stack_rows, {"parent_id", "name", "self_dur"}),
  };
}

}  // namespace jitprobe::trace::sql
