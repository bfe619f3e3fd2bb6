#include "trace/metrics/metrics.h"

namespace jitprobe::trace {

std::span<const Metric> all_metrics() {
  static const std::vector<Metric> kMetrics = {
      {"trace_health",
       {{"trace_health", "SELECT name, severity, value, description FROM stats WHERE value != 0"}}},
  };
  return kMetrics;
}

}  // namespace jitprobe::trace
