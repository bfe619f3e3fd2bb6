// A trace of either architecture reads the same on both.
#include <gmock/gmock.h>

#include "tests/support/command.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Exchange : public testing::Test {
 protected:
  void record(const char* command, const char* program) const {
    const CommandResult result =
        run_command({command, "record", "--", program, "hit", "300"}, folder.path());
    ASSERT_EQ(result.status, 0) << result.err;
  }

  /// What both commands write.
  std::string output_of(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), NATIVE_COMMAND);
    const CommandResult native = run_command(arguments, folder.path());
    arguments.front() = EMULATED_COMMAND;
    const CommandResult emulated = run_command(arguments, folder.path());
    EXPECT_EQ(native.status, 0) << native.err;
    EXPECT_EQ(emulated.status, 0) << emulated.err;
    EXPECT_EQ(native.out, emulated.out);
    return native.out;
  }

  void expect_trace_with(const std::string& instruction) const {
    EXPECT_THAT(output_of({"print", "trace.jpt"}), HasSubstr("i:<0x12b 299>"));
    EXPECT_THAT(output_of({"report", "trace.jpt"}), ContainsRegex("300[^\n]*hits|hits[^\n]*300"));
    EXPECT_THAT(output_of({"report", "trace.jpt", "--code", "loop"}), ContainsRegex(instruction));
  }

  TempDir folder;
};

TEST_F(Exchange, ATraceOfAArch64) {
  record(EMULATED_COMMAND, EMULATED_PROGRAM);
  expect_trace_with("cmp +x0, x1");
}

TEST_F(Exchange, ATraceOfX86) {
  record(NATIVE_COMMAND, NATIVE_PROGRAM);
  expect_trace_with("cmp +rdi, rsi");
}

}  // namespace
}  // namespace jitprobe::test
