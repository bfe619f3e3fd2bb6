// How `jitprobe record` gets its agent into Chromium.
#pragma once

#include <sys/types.h>

#include <set>

#include "wasm_markers/v8/processes.h"

namespace jitprobe::v8 {

/// Extends LD_LIBRARY_PATH, so that every Chromium of Debian's that inherits this process's
/// environment loads the agent. Does nothing on a machine that can't have one.
void add_chromium_agent_to_environment();

/// Looks out for a browser of Chromium's family that has no agent to say that its marks are
/// missing.
class UnrecordedChromiumWatch {
 public:
  /// Looks at this process's descendants. Warns on stderr and in the trace, at most once.
  void poll(const ReportLoss& report_loss);

 private:
  /// Reading a process's map holds it up, so each is read only until it is found to have the agent.
  std::set<pid_t> recorded_;
  bool warned_ = false;
};

}  // namespace jitprobe::v8
