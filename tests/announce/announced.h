#pragma once

#include <gmock/gmock.h>

#include <set>

#include "tests/support/command.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {

using Words = std::vector<std::string>;

/// Runs announced_program, and removes what that leaves in /tmp.
class Announced : public testing::Test {
 protected:
  struct Code {
    int pid = 0;
    uint64_t address = 0;
    uint64_t size = 0;
  };

  ~Announced() override;

  /// Runs a command with JITPROBE_ANNOUNCE set to `tools`, and `dir` as its only folder.
  CommandResult run(const std::string& tools, const Words& command, const Words& more = {});
  /// The program must succeed in silence.
  void take_steps(const std::string& tools, const Words& steps);
  /// Returns what a shell sample of the manual prints.
  std::string run_sample(const std::string& name);

  static std::filesystem::path map_of(int pid);

  TempDir dir;
  int pid = 0;             ///< of the latest run
  std::vector<Code> made;  ///< by the steps "make..."

 private:
  std::set<int> pids_;
};

}  // namespace jitprobe::test
