// Metrics are the .sql files of this folder.
#pragma once

#include <span>
#include <string>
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
/// "hot_paths, regions, ..."
std::string metric_names();
/// Throws, and lists the metrics, if there is none.
const Metric& metric_named(std::string_view name);

}  // namespace jitprobe::trace
