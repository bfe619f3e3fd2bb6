#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/command.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {

/// Runs the real command in a folder of its own.
class CliTest : public testing::Test {
 protected:
  CommandResult jitprobe(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), JITPROBE_COMMAND);
    return run_command(arguments, dir.path());
  }

  /// In `script`, $0 is the command.
  CommandResult shell(const std::string& script) const {
    return run_command({"sh", "-c", script, JITPROBE_COMMAND}, dir.path());
  }

  /// Makes bin/jitprobe, with its libraries but without its agents, runner and viewer.
  void install_command_alone() const {
    ASSERT_EQ(shell("mkdir bin lib && cp $0 bin && ln -s ${0%/*}/../lib/*.so* lib").status, 0);
  }

  TempDir dir;
};

}  // namespace jitprobe::test
