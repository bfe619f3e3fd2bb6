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

  TempDir dir;
};

}  // namespace jitprobe::test
