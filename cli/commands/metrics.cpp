// jitprobe metrics
#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "cli/sql/query_session.h"
#include "cli/support/messages.h"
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
  QuerySession session(options.path, options.format);
  session.compute_metric(options.names);
  if (session.rows() == 0 && std::ranges::count(options.names, "regions") > 0) {
    say("a region runs from a mark START_X to its STOP_X, and this trace has none; "
        "slices, such as those of begin and end probes, are in the metric hot_paths");
  }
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
