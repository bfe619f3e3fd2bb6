#include <gmock/gmock.h>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {
namespace {

using OrcExample = CliTest;

TEST_F(OrcExample, TracesEachCallAndEachStep) {
  EXPECT_EQ(jitprobe({"record", "--", ORC_EXPRESSION, "x x * 0.5 -"}).out,
            "f(0) = -0.5\nf(1) = 0.5\nf(2) = 3.5\nf(3) = 8.5\n");
  EXPECT_THAT(jitprobe({"print", "trace.jpt", "--last", "4"}).out,
              testing::ContainsRegex("begin formula.*3.*\n.*\\*.*9.*\n.*-.*8\\.5.*\n.*end.*8\\.5"));
  EXPECT_EQ(run_command({ORC_EXPRESSION, "x +"}).status, 1);
}

}  // namespace
}  // namespace jitprobe::test
