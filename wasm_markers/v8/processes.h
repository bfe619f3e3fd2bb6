// The recorded processes, as `jitprobe record` sees them from outside.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace jitprobe::v8 {

std::vector<pid_t> self_and_descendants();

/// The name of its executable file. Empty if it has ended.
std::string program_of(pid_t pid);

/// Puts a line about missing events in the trace.
using ReportLoss = std::function<void(std::string reason)>;

/// Looking at all descendants is too slow to do every few milliseconds, and a program may live no
/// longer. This is quick, and tells when the system has made a process or thread.
class NewProcessWatch {
 public:
  bool has_news();

 private:
  static constexpr int kLooksPerChange = 3;
  static constexpr int kQuietCalls = 20;  ///< after so many it says yes anyway

  std::string latest_pid_;
  int looks_left_ = 0;
};

}  // namespace jitprobe::v8
