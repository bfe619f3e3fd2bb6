// Recording another program: what `record` and `orc` share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/support/child.h"
#include "probes/place.h"

namespace jitprobe::cli {

struct RecordOptions {
  std::string output = "trace.jpt";
  std::optional<std::string> ring;
  bool sched = false;
  std::vector<std::string> only;
  std::optional<std::string> sample;
  bool no_announcing = false;
  std::vector<Place> places;
  bool has_wasm_functions = false;
};

std::vector<Option> options_for(RecordOptions& options);

/// Comes first. Throws if an option is wrong, and touches no file.
void prepare_to_record(const RecordOptions& options);

/// Looks for events that are being missed, and reports them.
using Watch = std::function<void(const std::function<void(std::string reason)>& report_loss)>;

/// Runs the child to its end, and ends as it did. Calls `watch` soon after any process or thread
/// has started, and once at the end.
int record(const RecordOptions& options, Child& child, const Watch& watch = {});

}  // namespace jitprobe::cli
