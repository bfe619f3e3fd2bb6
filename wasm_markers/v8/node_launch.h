// How `jitprobe record` gets its agent into Node.js.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace jitprobe::v8 {

/// Extends NODE_OPTIONS, so that every Node.js that inherits this process's environment loads the
/// agent first. Other programs take no notice. Throws if the agent is missing.
void add_agent_to_environment();

std::vector<pid_t> self_and_descendants();

/// Looks out for a Node.js that was started with NODE_OPTIONS replaced, and so has no agent to say
/// that its marks are missing.
class UnrecordedNodeWatch {
 public:
  /// Looks at this process's descendants. Returns a warning at most once.
  std::optional<std::string> poll();

 private:
  std::vector<pid_t> suspects_;
  bool warned_ = false;
};

}  // namespace jitprobe::v8
