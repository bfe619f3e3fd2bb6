#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace jitprobe::test {

struct CommandResult {
  int status = -1;  ///< -1 if a signal ended it
  int signal = 0;
  std::string out;
  std::string err;
};

/// Runs a program, found by PATH, to its end: in `folder` if given, with no input, and in a process
/// group of its own. To set variables, start with "env"; for a pipe, with "sh", "-c".
CommandResult run_command(std::vector<std::string> arguments,
                          const std::filesystem::path& folder = {});

}  // namespace jitprobe::test
