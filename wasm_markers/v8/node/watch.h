// Tells the trace of each kind of Node.js that has no agent to say that its marks are missing.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "wasm_markers/v8/processes.h"

namespace jitprobe::v8 {

/// For `jitprobe record`.
class NodeWatch {
 public:
  /// Puts the agent in the environment, unless that would keep `command` from running.
  explicit NodeWatch(const std::vector<std::string>& command);

  /// Call it often while the command runs, and once more when it has ended.
  void poll(const ReportLoss& report_loss);

 private:
  void look_for_replaced_options(const ReportLoss& report_loss);

  bool agent_left_out_;
  bool told_of_options_ = false;
  bool told_of_addon_ = false;
  std::vector<pid_t> without_environment_;
};

}  // namespace jitprobe::v8
