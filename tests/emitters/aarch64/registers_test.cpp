// What only an a64::Compiler has.
#include <fmt/format.h>

#include "tests/emitters/compiler_test.h"

namespace jitprobe::test {
namespace {

namespace a64 = asmjit::a64;
using testing::ElementsAre;

TEST_F(Compiler, ShowsEveryWidthByItsVirtualName) {
  const a64::Gp small = cc.newGp(asmjit::TypeId::kUInt8, "small");
  const a64::Vec single = cc.newVecS("single");
  cc.mov(small, 7);
  cc.scvtf(single.s(), small);
  masm.print(x.w(), x, small, small.x(), single, single.b());
  EXPECT_THAT(texts(run(0x1'0003'0201)),
              ElementsAre("x:<0x30201 197121>x:<0x100030201 4295164417>small:<0x7 7>small:<0x7 7>"
                          "single:<7>single:<0x0 0>"));
}

TEST_F(Compiler, ShowsSpilledVectors) {
  std::vector<a64::Vec> vectors;
  for (int i = 0; i < 40; ++i) {
    cc.dup(vectors.emplace_back(cc.newVecQ("v%d", i)).d2(), constant(i, "i"));
  }
  std::vector<std::string> expected;
  for (int i = 0; i < 40; ++i) {
    masm.print(Lanes<int64_t>(vectors[i]));
    expected.push_back(fmt::format("v{0}:<{0} {0}>", i));
  }
  EXPECT_EQ(texts(run(0)), expected);
}

TEST_F(Compiler, ExtendsTheSignOfAVirtualIndex) {
  const std::array<uint32_t, 3> words = {10, 11, 12};
  const a64::Gp back = cc.newInt32("back");
  cc.mov(back, -2);
  masm.snapshot("word", MemWord<uint32_t>(a64::ptr(x, back, a64::sxtw(2))));
  EXPECT_EQ(run(reinterpret_cast<uintptr_t>(&words[2])).events.at(0).value("[x+signed(back)*4]"),
            10);
}

}  // namespace
}  // namespace jitprobe::test
