// The table `stats`.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "trace/model/slices/slice.h"
#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

class StatsStore {
 public:
  explicit StatsStore(StringPool& texts) : texts_(texts) {}

  void add(const Health& health);
  void add(const SliceCounts& slices);
  void add_mismatched_switches(uint64_t count);

  Table table() const;

 private:
  struct Row {
    int64_t name, index, severity, source;
    uint64_t value;
    int64_t description;
  };

  Row& add_row(std::string_view name, std::string_view severity, uint64_t value,
               std::string_view description, std::string_view source = "trace");

  StringPool& texts_;
  std::vector<Row> rows_;
};

}  // namespace jitprobe::trace::sql
