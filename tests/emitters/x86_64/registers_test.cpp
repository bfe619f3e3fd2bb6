// What only an x86::Compiler has.
#include <fmt/format.h>

#include "tests/emitters/compiler_test.h"

namespace jitprobe::test {
namespace {

namespace x86 = asmjit::x86;
using testing::ElementsAre;

TEST_F(Compiler, ShowsEveryWidthByItsVirtualName) {
  const x86::Gp small = cc.newUInt8("small");
  cc.mov(small, 7);
  masm.print(x.r8(), x.r8Hi(), x.r16(), x.r32(), x, small);
  masm.print(Formatted(x.r8Hi(), [](uint64_t bits) { return std::to_string(bits); }), small);
  EXPECT_THAT(texts(run(0x1'0003'0201)),
              ElementsAre("x:<0x1 1>x:<0x2 2>x:<0x201 513>x:<0x30201 197121>"
                          "x:<0x100030201 4295164417>small:<0x7 7>",
                          "x:<2>small:<0x7 7>"));
}

TEST_F(Compiler, ShowsSpilledVectors) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this CPU lacks AVX2";
  cc.func()->frame().setAvxEnabled();
  std::vector<x86::Ymm> vectors;
  for (int i = 0; i < 24; ++i) {
    const x86::Ymm vector = vectors.emplace_back(cc.newYmm("v%d", i));
    cc.vmovq(vector.xmm(), constant(i, "i"));
    cc.vpbroadcastq(vector, vector.xmm());
  }
  std::vector<std::string> expected;
  for (int i = 0; i < 24; ++i) {
    masm.print(Lanes<int64_t>(vectors[i]));
    expected.push_back(fmt::format("v{0}:<{0} {0} {0} {0}>", i));
  }
  EXPECT_EQ(texts(run(0)), expected);
}

TEST_F(Compiler, ShowsWideVectorsAndMasks) {
  if (!__builtin_cpu_supports("avx512bw")) GTEST_SKIP() << "this CPU lacks AVX-512";
  cc.func()->frame().setAvxEnabled();
  cc.func()->frame().setAvx512Enabled();
  const x86::Zmm wide = cc.newZmm("wide");
  const x86::KReg mask = cc.newKw("mask");
  cc.vpbroadcastq(wide, x);
  cc.kmovw(mask, x.r32());
  masm.print(Lanes<int64_t>(wide), Lanes<int64_t>(wide.ymm()), mask);
  EXPECT_THAT(texts(run(3)), ElementsAre("wide:<3 3 3 3 3 3 3 3>wide:<3 3 3 3>mask:<0x3 3>"));
}

}  // namespace
}  // namespace jitprobe::test
