// What a sample in C++ takes for granted. A test includes the sample where it would be pasted.
#pragma once

#include <gtest/gtest.h>
#include <jitprobe/asmjit.h>

#include <optional>
#include <string>
#include <vector>

#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {

using Lines = std::vector<std::string>;

/// Runs in an empty folder.
class SampleTest : public testing::Test {
 protected:
  SampleTest() {
    std::filesystem::current_path(dir.path());
    code.init(runtime.environment());
  }

  void record() { session_.emplace("run.jpt"); }

  /// Ends the recording, and gives each event as its name and its items.
  Lines events() {
    session_.reset();
    Lines lines;
    for (const LoadedEvent& event : load_trace("run.jpt").events) {
      lines.push_back(event.site->name + ": " + event.text());
    }
    return lines;
  }

  TempDir dir;
  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;

 private:
  std::optional<Session> session_;
};

}  // namespace jitprobe::test
