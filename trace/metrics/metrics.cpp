#include "trace/metrics/metrics.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include "printer/escape.h"

namespace jitprobe::trace {
namespace {

/// In a file with several results, each follows a line "-- table: NAME".
Metric metric_from(std::string_view name, std::string_view sql) {
  constexpr std::string_view kHeading = "\n-- table: ";
  size_t start = sql.find(kHeading);
  if (start == std::string_view::npos) return {name, {{name, sql}}};
  Metric metric = {name, {}};
  while (start != std::string_view::npos) {
    start += kHeading.size();
    const size_t body = sql.find_first_of("\r\n", start);
    const size_t end = sql.find(kHeading, body);
    metric.tables.push_back({sql.substr(start, body - start), sql.substr(body, end - body)});
    start = end;
  }
  return metric;
}

}  // namespace

std::span<const Metric> all_metrics() {
  static const std::vector<Metric> kMetrics = {
#include "metric_files.inc"
  };
  return kMetrics;
}

std::string metric_names() {
  std::string names;
  for (const Metric& metric : all_metrics())
    names.append(names.empty() ? "" : ", ").append(metric.name);
  return names;
}

const Metric& metric_named(std::string_view name) {
  for (const Metric& metric : all_metrics()) {
    if (metric.name == name) return metric;
  }
  throw Exception(
      fmt::format("there is no metric '{}'; the metrics are {}", escaped(name), metric_names()));
}

}  // namespace jitprobe::trace
