// Running another program as if the user had run it directly.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "runtime/format.h"

namespace jitprobe::cli {

struct ChildEnding {
  format::Ending how;  ///< exited or signalled
  int code;
};

class Child {
 public:
  /// Finds the program as a shell would, and throws if it can't be run.
  explicit Child(std::vector<std::string> command);

  const std::vector<std::string>& command() const { return command_; }

  /// It gets this process's environment. From here on, signals that would end this process are held
  /// for wait() to pass on.
  void start();

  /// Returns as soon as the child has ended, and calls `meanwhile` every few milliseconds.
  ChildEnding wait(const std::function<void()>& meanwhile) const;

 private:
  int spawn(const std::string& program, const sigset_t& mask);
  bool has_got(const siginfo_t& signal) const;

  std::vector<std::string> command_;
  std::string program_;
  pid_t pid_ = 0;
};

/// From here on, signals that would end this process are held for wait_for_process().
void hold_signals();
/// For a process that is not our child. Returns once it has ended, or we are told to stop.
void wait_for_process(pid_t pid, const std::function<void()>& meanwhile);

/// Returns the child's exit status, or dies of its signal, without a core dump.
int end_as(ChildEnding ending);

}  // namespace jitprobe::cli
