// The AsmJit adapter on AArch64: operands in, text out.
#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using namespace asmjit::a64;

TEST_F(Adapter, GeneralRegistersOfEachWidth) {
  reg(x0) = 42;
  reg(x16) = reg(x17) = reg(x18) = reg(x30) = 0xffff'fffe'8000'ff80;
  expect_print("x0:<0x2a 42>w0:<0x2a 42>", x0, w0);
  expect_print(
      "x16:<0xfffffffe8000ff80 -6442385536>w17:<0x8000ff80 -2147418240>"
      "w18:<0x8000ff80 -2147418240>x30:<0xfffffffe8000ff80 -6442385536>",
      x16, w17, w18, x30);
}

TEST_F(Adapter, SpAndPcAreThoseOfTheProgram) {
  expect_text([](MacroAssembler& masm) { masm.print(sp, PCRegister()); },
              [&](uint64_t pc) {
                return printed("sp:<0x%lx %lu>pc:<0x%lx %lu>", reg(sp), reg(sp), pc, pc);
              });
}

TEST_F(Adapter, FlagsByName) {
  state.flags = 0xf000'0000;
  expect_print("flags:<0xf0000000 V C Z N>", FlagsRegister());
  state.flags = 0;
  expect_print("flags:<0x0>", FlagsRegister());
}

TEST_F(Adapter, FloatingPointControlAndStatus) {
  state.fp_control = 0x01c0'0000;
  const uint64_t fpsr = 0x0800'0011;
  std::memcpy(state.other.data(), &fpsr, sizeof fpsr);
  expect_print("fpcr:<0x1c00000 29360128>fpsr:<0x8000011 134217745>", FPCRRegister(),
               FPSRRegister());
}

TEST_F(Adapter, VectorRegisters) {
  set_lanes(0, {2.0, -0.5});
  set_lanes(31, {1.0 / 3});
  set_lanes(7, {1.5F, 0.1F, -3.0F, 1e30F});
  expect_print("v0:<0x4000000000000000 2>d31:<0x3fd5555555555555 0.3333333333333>", v0, d31);
  expect_print("v0:<2 -0.5>v7:<1.5 0.1 -3 1e+30>d7:<1.5 0.1>v0:<0 0 0 16384 0 0 0 -16416>",
               Lanes<double>(v0.d2()), Lanes<float>(v7.s4()), Lanes<float>(v7.s2()),
               Lanes<int16_t>(q0));
}

TEST_F(Adapter, NarrowVectorRegistersShowOnlyTheirOwnBytes) {
  set_lanes(7, {0.1F, -3.0F});
  expect_print("s7:<0.1>h7:<0xcccd -13107>b7:<0xcd -51>s7:<1036831949>", s7, h7, b7,
               Lanes<int>(s7));
  expect_print("b7:<205>", Formatted(b7, [](uint64_t bits) { return std::to_string(bits); }));
}

TEST_F(Adapter, EachFormOfAddress) {
  const uint64_t at = before_guard({"\x2a\0\0\0", 4});
  reg(x0) = at;
  reg(x16) = at + 16;
  reg(x17) = -2;
  reg(x30) = at - 12;
  reg(x3) = 0xdead'0000'0003;
  reg(x4) = 12;
  reg(x5) = 0x1234'ffff'fff0;
  for (const Mem& form : {ptr(x0), ptr(x16, -16), ptr(x30, x4), ptr(x16, x17, lsl(3)),
                          ptr(x16, x17, sxtx(3)), ptr(x30, w3, uxtw(2)), ptr(x30, w3, sxtw(2)),
                          ptr(x16, w17, sxtw(3)), ptr(x16, w5, sxtw(0)), ptr(at)}) {
    expect_print("0x2001fffc:<0x0000002a 42>", MemWord<int>(form));
  }
  const auto decimal = [](uint64_t bits) { return std::to_string(bits); };
  expect_print("[x16+signed(w17)*8]:<42>",
               Formatted(MemWord<int>(ptr(x16, w17, sxtw(3))), decimal));
  state.stack[kStackWindow + 8] = 9;
  expect_print(printed("0x%lx:<0x09 9>", reg(sp) + 8), MemWord<uint8_t>(ptr(sp, 8)));
}

TEST_F(Adapter, AContextRefusesWhatIsNoWholeRegister) {
  std::vector<std::string> refusals;
  const auto check = [&](Context& c) {
    refusals = {refusal_of([&] { c.gpr(xzr); }), refusal_of([&] { c.fpr<float>(v1.s(2)); }),
                refusal_of([&] { c.fpr<double>(s0); })};
  };
  expect_text([&](MacroAssembler& masm) { masm.probe(check); }, [](uint64_t) { return ""; });
  const std::vector<std::string> expected = {
      "can't capture xzr: it is always zero",
      "can't capture v1.s[2]: it is one lane; give the whole register to Lanes<T>",
      "a lane is wider than its register"};
  EXPECT_EQ(refusals, expected);
}

TEST_F(Adapter, RefusalsNameTheOperand) {
  const auto refusal_to_read = [](const Mem& mem) {
    return refusal([&](MacroAssembler& masm) { masm.print(MemWord<int>(mem)); });
  };
  EXPECT_EQ(refusal_to_print(xzr), "can't capture xzr: it is always zero");
  EXPECT_EQ(refusal_to_print(asmjit::Imm(5)), "can't capture 5: it is not a register");
  EXPECT_EQ(refusal_to_print(v1.s(2)),
            "can't capture v1.s[2]: it is one lane; give the whole register to Lanes<T>");
  EXPECT_EQ(refusal_to_print(Lanes<int>(x0)),
            "can't capture lanes of x0: it is not a vector register");
  EXPECT_EQ(refusal_to_read(ptr_pre(x1, 8)), "can't capture [x1, 8]!: it changes its base");
  EXPECT_EQ(refusal_to_read(ptr(x1, w2, sxtb(0))),
            "can't capture [x1, w2]: a w index takes lsl, uxtw or sxtw, an x index lsl or sxtx, "
            "and neither an offset");
  EXPECT_EQ(refusal_to_read(ptr(x1, x2, lsl(4))),
            "can't capture [x1+x2*16]: the scale is 1, 2, 4 or 8");
}

}  // namespace
}  // namespace jitprobe::test
