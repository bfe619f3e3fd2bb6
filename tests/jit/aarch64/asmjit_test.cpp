// The AsmJit adapter on AArch64: operands in, text out.
#include <bit>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using namespace asmjit::a64;
using Jit = TestJit<Assembler>;
using Adapter = AdapterTest<Assembler>;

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

TEST_F(Adapter, TablesOfRegisters) {
  state.flags = 0x6000'0000;
  for (int id = 0; id < 32; ++id) set_lanes(id, {id + 0.5});
  const auto table = [&](uint64_t pc, const std::string& margin, bool with_vectors) {
    std::string text = margin + "cpu: {\n";
    for (const auto& [named, name] : named_registers()) {
      if (named.size != 8 || named.bank != RegisterBank::general) continue;
      const uint64_t value = state.general[named.id];
      text += margin + printed("%6s: 0x%016lx %ld\n", name.c_str(), value, value);
    }
    text += margin + printed("    pc: 0x%016lx %lu\n", pc, pc);
    text += margin + " flags: 0x0000000060000000 C Z\n";
    for (int id = 0; with_vectors && id < 32; ++id) {
      text += margin + printed("%6s: 0x%016lx %d.5\n", printed("v%d", id).c_str(),
                               std::bit_cast<uint64_t>(id + 0.5), id);
    }
    return text + margin + "}\n";
  };
  expect_text([](MacroAssembler& masm) { masm.print(AllRegisters(), GeneralRegisters(3)); },
              [&](uint64_t pc) { return table(pc, "", true) + table(pc, "   ", false); });
}

TEST_F(Adapter, EachFormOfAddress) {
  const uint64_t at = before_guard({"\x2a\0\0\0", 4});
  reg(x0) = at;
  reg(x16) = at + 16;
  reg(x17) = -2;
  reg(x30) = at - 12;
  reg(x3) = 0xdead'0000'0003;
  reg(x4) = 12;
  for (const Mem& form : {ptr(x0), ptr(x16, -16), ptr(x30, x4), ptr(x16, x17, lsl(3)),
                          ptr(x16, x17, sxtx(3)), ptr(x30, w3, uxtw(2)), ptr(at)}) {
    expect_print("0x2001fffc:<0x0000002a 42>", MemWord<int>(form));
  }
  state.stack[kStackWindow + 8] = 9;
  expect_print(printed("0x%lx:<0x09 9>", reg(sp) + 8), MemWord<uint8_t>(ptr(sp, 8)));
}

TEST_F(Adapter, HexDumpsAndCStrings) {
  reg(x1) = before_guard("0123456789abcdefghijklmnopqrstuv");
  const std::string first = "0x2001ffe0: 30313233 34353637 38396162 63646566\n";
  const std::string second = "0x2001fff0: 6768696a 6b6c6d6e 6f707172 73747576\n";
  expect_print(first + "0x2001fff0: 6768696a 6b\n", Memory(x1, 21));
  expect_print(first + second + "0x20020000: <1 unreadable>\n", Memory(x1, 33));
  expect_print(first + second + "0x20020000: <59968 unreadable>\n", Memory(x1, 60'000));
  expect_print(R"(0x2001ffe0:<"01"...>0x2001fffd:<"tuv" unreadable>)", CString(x1, 2),
               CString(ptr(x1, 29)));
  reg(x1) = before_guard({"abc\0", 4});
  expect_print(R"(0x2001fffc:<"abc">)", CString(x1));
}

TEST_F(Adapter, BadPointersAreUnreadable) {
  for (const uint64_t bad : {0UL, 0x0080'0000'0000'0000UL, ~0UL, data.end()}) {
    reg(x29) = bad;
    const std::string at = printed("0x%lx:", bad);
    expect_print(printed("%1$s<unreadable>%1$s <20 unreadable>\n%1$s <999 unreadable>\n"
                         "%1$s<unreadable>",
                         at.c_str()),
                 MemWord<uint16_t>(x29), Memory(x29, 20), Memory(x29, 999), CString(x29));
  }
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
  EXPECT_EQ(refusal_to_read(ptr(x1, w2, sxtw(0))),
            "can't capture [x1, w2]: an index takes lsl, uxtw or sxtx, and no offset");
  EXPECT_EQ(refusal_to_read(ptr(x1, x2, lsl(4))),
            "can't capture [x1+x2*16]: the scale is 1, 2, 4 or 8");
}

TEST_F(Adapter, EachKindOfProbeInALoopBetweenACompareAndItsBranch) {
  for (const Form form : kForms) {
    Jit jit;
    const asmjit::Label loop = jit.a.newLabel();
    jit.masm.begin("loop", w0);
    jit.a.mov(w16, 0);
    jit.a.bind(loop);
    jit.a.add(w16, w16, 1);
    jit.a.cmp(w16, w0);
    jit.masm.count("turns");
    jit.masm.when(w16 > 2).every(3).untimed().snapshot("some", w16, "of", w0);
    jit.masm.when(w16 == 4).mark(0xffff'ffff, "four");
    jit.masm.probe([](Context& c) { c.fpr(d0) += static_cast<double>(c.gpr(w16)); });
    jit.a.b_lt(loop);
    jit.masm.end();
    jit.a.ret(x30);
    auto* sum = reinterpret_cast<double (*)(int, double)>(jit.finish(form));

    EXPECT_EQ(stderr_of([&] { EXPECT_EQ(sum(2, 0.5), 3.5); }), "");
    const LoadedTrace trace = record([&] { EXPECT_EQ(sum(7, 0.5), 28.5); });
    std::string events;
    for (const LoadedEvent& event : trace.events) {
      events += event.site->name + "(" + event.text() + ") ";
    }
    EXPECT_EQ(events,
              "loop(w0:<0x7 7>) some(w16:<0x3 3> of w0:<0x7 7>) four() "
              "some(w16:<0x6 6> of w0:<0x7 7>) loop() ");
    EXPECT_EQ(trace.counts.at("turns"), 7U);
    EXPECT_EQ(trace.events.at(1).site->condition, "w16 > 2");
    release(jit.runtime, sum);
  }
}

TEST(Emitters, ABuilderTakesProbes) {
  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  Builder builder(&code);
  MacroAssembler masm(builder);
  builder.add(x0, x0, 2);
  masm.print(x0);
  builder.ret(x30);
  auto* add_two = masm.finalize<long (*)(long)>(runtime, "add_two");
  EXPECT_EQ(stderr_of([&] { EXPECT_EQ(add_two(40), 42); }), "x0:<0x2a 42>");
  release(runtime, add_two);
}

TEST(Emitters, AVirtualRegisterIsRefusedByName) {
  asmjit::CodeHolder code;
  code.init(asmjit::Environment::host());
  Compiler cc(&code);
  const Gp total = cc.newGpx("total");
  EXPECT_EQ(refusal_of([&] { MacroAssembler(cc).print(total); }),
            "can't capture total: probes take virtual registers only on x86-64");
}

}  // namespace
}  // namespace jitprobe::test
