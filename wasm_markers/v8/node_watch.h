// Tells the trace of each kind of Node.js that has no agent to say that its marks are missing.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace jitprobe::v8 {

/// For `jitprobe record`. The trace is the one that this process's environment names.
class NodeWatch {
 public:
  /// Puts the agent in the environment, unless that would keep `command` from running.
  explicit NodeWatch(const std::vector<std::string>& command);

  /// Call it often while the command runs, and once more when it has ended.
  void poll();

 private:
  void look_for_replaced_options();

  bool agent_left_out_;
  bool told_of_options_ = false;
  bool told_of_addon_ = false;
  std::vector<pid_t> without_environment_;
};

}  // namespace jitprobe::v8
