// What is not ported says so, and names the way out.
#include <gmock/gmock.h>

#include "tests/support/command.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

TEST(NotPorted, TheOrcCommand) {
  const TempDir folder;
  write_bytes(folder / "main.ll", "define i32 @main() { ret i32 0 }");
  const CommandResult result = run_command({EMULATED_COMMAND, "orc", "main.ll"}, folder.path());
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("not ported to this processor; run it on x86-64"));
  EXPECT_FALSE(exists(folder / "trace.jpt"));
}

// This machine's Node.js stands in for one on AArch64.
TEST(NotPorted, MarksInNode) {
  if (run_command({"sh", "-c", "command -v node"}).status != 0) GTEST_SKIP() << "no Node.js";
  const TempDir folder;
  write_bytes(folder / "arm64.cjs", "Object.defineProperty(process, 'arch', { value: 'arm64' });");
  const CommandResult result =
      run_command({EMULATED_COMMAND, "record", "--", "sh", "-c",
                   R"(NODE_OPTIONS="--require ./arm64.cjs $NODE_OPTIONS" node -p 42)"},
                  folder.path());
  const auto names_the_way_out = testing::ContainsRegex("on x86-64 only.*startRecording");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "42\n");
  EXPECT_THAT(result.err, names_the_way_out);
  EXPECT_THAT(load_trace(folder / "trace.jpt").warnings, Contains(names_the_way_out));
}

}  // namespace
}  // namespace jitprobe::test
