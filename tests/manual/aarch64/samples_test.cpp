// The manual's sample for AArch64.
#include <gmock/gmock.h>

#include <array>

#include "tests/manual/sample_test.h"

namespace jitprobe::test {
namespace {

using namespace asmjit;
using Manual = SampleTest;

TEST_F(Manual, AConditionalSnapshot) {
  record();
#include "aarch64/aarch64.inc"
  a.ret(a64::x30);
  const auto run = masm.finalize<void (*)(long, const int*, int)>(runtime, "sample");
  const std::array words = {0, 0, 9};
  run(1, words.data(), 100);
  run(2, words.data(), 101);
  EXPECT_THAT(events(),
              testing::ElementsAre(testing::MatchesRegex("loop: x0:<0x2 2> .*:<0x00000009 9>")));
}

}  // namespace
}  // namespace jitprobe::test
