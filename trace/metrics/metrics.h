// Metrics are SQL with a name.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace jitprobe::trace {

struct MetricTable {
  std::string_view name;
  std::string_view sql;  ///< one of its statements has a result
};

struct Metric {
  std::string_view name;
  std::vector<MetricTable> tables;
};

std::span<const Metric> all_metrics();

}  // namespace jitprobe::trace
