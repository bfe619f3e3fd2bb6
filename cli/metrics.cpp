// jitprobe metrics
#include <memory>

#include "cli/command.h"
#include "cli/query_session.h"
#include "trace/metrics/metrics.h"

namespace jitprobe::cli {
namespace {

struct MetricsOptions {
  std::string path;
  std::vector<std::string> names;
  std::string format = "table";
};

int metrics(const MetricsOptions& options) {
  // Before the trace is loaded, which can take a while.
  try {
    for (const std::string& name : options.names) trace::metric_named(name);
  } catch (const Exception& error) {
    throw UsageError(error.what());
  }
  QuerySession(options.path, options.format).compute_metric(options.names);
  return 0;
}

}  // namespace

Command metrics_command() {
  const auto options = std::make_shared<MetricsOptions>();
  return {
      .name = "metrics",
      .summary = "Compute ready-made answers from a trace",
      .usage = "TRACE [NAME...] [--format table|csv|json]",
      .example = "jitprobe metrics trace.jpt\njitprobe metrics trace.jpt regions --format json",
      .options = {{"TRACE", "", "A trace file, or - for standard input", &options->path, true},
                  {"NAME", "", "Of " + trace::metric_names() + "; all by default", &options->names},
                  format_option(options->format)},
      .run = [options] { return metrics(*options); }};
}

}  // namespace jitprobe::cli
