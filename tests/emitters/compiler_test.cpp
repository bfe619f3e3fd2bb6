// x86::Builder and x86::Compiler.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <jitprobe/asmjit.h>

#include <random>

#include "tests/emitters/recorded.h"

namespace jitprobe::test {
namespace {

namespace x86 = asmjit::x86;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Function = uint64_t (*)(uint64_t);

class Compiler : public testing::Test {
 protected:
  Compiler() {
    code.init(runtime.environment());
    code.attach(&cc);
    begin_function();
  }

  void begin_function() {
    x = cc.newUInt64("x");
    cc.addFunc(asmjit::FuncSignatureT<uint64_t, uint64_t>())->setArg(0, x);
  }

  x86::Gp constant(uint64_t value, const char* name) {
    const x86::Gp reg = cc.newUInt64(name);
    cc.mov(reg, value);
    return reg;
  }

  Function finish() {
    cc.ret(x);
    cc.endFunc();
    return masm.finalize<Function>(runtime, "f");
  }

  LoadedTrace run(uint64_t argument) {
    const Function function = finish();
    LoadedTrace trace = record([&] { result = function(argument); });
    release(runtime, function);
    return trace;
  }

  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  x86::Compiler cc;
  MacroAssembler masm{cc};
  x86::Gp x;
  uint64_t result = 0;
};

TEST(Builder, TakesProbesAtItsCursor) {
  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  x86::Builder builder(&code);
  MacroAssembler masm(builder);
  builder.mov(x86::eax, 1);
  asmjit::BaseNode* const middle = builder.cursor();
  builder.add(x86::rax, x86::rdi);
  masm.print(x86::rax);
  builder.ret();
  builder.setCursor(middle);
  masm.print(x86::rax);
  const auto function = masm.finalize<Function>(runtime, "f");
  EXPECT_THAT(texts(record([&] { EXPECT_EQ(function(2), 3); })),
              ElementsAre("rax:<0x1 1>", "rax:<0x3 3>"));
  release(runtime, function);
}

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

TEST_F(Compiler, SeesAnyNumberOfSpilledRegistersAndKeepsTheFlags) {
  std::mt19937_64 random(6);
  std::vector<x86::Gp> registers;
  std::vector<uint64_t> values;
  uint64_t sum = 5;
  for (int i = 0; i < 60; ++i) {
    sum += values.emplace_back(random());
    registers.push_back(constant(values.back(), ("v" + std::to_string(i)).c_str()));
  }
  const asmjit::Label wrong = cc.newLabel();
  cc.cmp(x, 5);
  [&]<size_t... I>(std::index_sequence<I...>) {
    masm.when(registers[0] != 0).snapshot("all", registers[I]...);
  }(std::make_index_sequence<60>());
  cc.jne(wrong);
  for (const x86::Gp& reg : registers) cc.add(x, reg);
  cc.bind(wrong);

  const LoadedTrace trace = run(5);
  EXPECT_EQ(result, sum);
  ASSERT_EQ(trace.events.size(), 1);
  for (int i = 0; i < 60; ++i) EXPECT_EQ(trace.events[0].value("v" + std::to_string(i)), values[i]);
}

TEST_F(Compiler, TakesVirtualRegistersInAddressesAndConditions) {
  const std::array<uint32_t, 4> words = {10, 11, 12, 13};
  const x86::Gp i = constant(0, "i");
  const asmjit::Label loop = cc.newLabel();
  cc.bind(loop);
  masm.when(i >= 2).snapshot("word", MemWord<uint32_t>(x86::ptr(x, i, 2)));
  cc.inc(i);
  cc.cmp(i, 4);
  cc.jb(loop);
  const LoadedTrace trace = run(reinterpret_cast<uintptr_t>(words.data()));
  ASSERT_EQ(trace.events.size(), 2);
  EXPECT_EQ(trace.events[0].value("[x+i*4]"), 12);
  EXPECT_EQ(trace.events[1].value("[x+i*4]"), 13);
}

TEST_F(Compiler, ReadsItsStackAreas) {
  const x86::Mem area = cc.newStack(32, 64, "area").cloneAdjusted(8);
  cc.mov(area, x);
  masm.snapshot("stack", MemWord<uint64_t>(area));
  EXPECT_EQ(run(77).events.at(0).value("[area+8]"), 77);
}

TEST_F(Compiler, ShowsPhysicalRegistersBesideVirtualOnes) {
  std::array<uint64_t, 16> seen{};
  masm.snapshot("both", x, AllRegisters());
  masm.probe([&](Context& c) {
    for (uint32_t id = 0; id < 16; ++id) seen[id] = c.gpr(id);
  });
  const LoadedEvent event = run(0xabc).events.at(0);
  EXPECT_EQ(event.value("x"), 0xabc);
  EXPECT_EQ(event.value("rax"), seen[0]);
  EXPECT_EQ(event.value("rsp"), seen[4]);
  EXPECT_EQ(event.value("rdi"), seen[7]);
  EXPECT_THAT(seen, testing::Contains(0xabc));
}

TEST_F(Compiler, ShowsVectors) {
  const x86::Xmm real = cc.newXmmSd("real");
  cc.cvtsi2sd(real, x);
  masm.print(real);
  EXPECT_THAT(texts(run(2)), ElementsAre("real:<0x4000000000000000 2>"));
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

TEST_F(Compiler, LetsACallbackWriteVirtualRegisters) {
  const x86::Xmm real = cc.newXmmSd("real");
  const x86::Gp whole = cc.newUInt64();
  cc.cvtsi2sd(real, x.r32());
  masm.probe({x.r32(), real}, [&](Context&, const VirtualRegisters& v) {
    v.value<uint32_t>(x) += 1;
    v.value<double>(real) *= 10;
    EXPECT_THROW(v.value<uint64_t>(whole), Exception);
  });
  cc.cvttsd2si(whole, real);
  cc.add(x, whole);
  run(0x5'0000'0002);
  EXPECT_EQ(result, 0x5'0000'0003 + 20);
}

TEST_F(Compiler, RunsProbesOnlyOnTheirOwnPath) {
  const asmjit::Label first = cc.newLabel();
  const asmjit::Label second = cc.newLabel();
  const asmjit::Label done = cc.newLabel();
  cc.test(x, x);
  cc.jz(first);
  masm.print("skipped");
  cc.bind(first);
  masm.print("taken");
  cc.jnz(second);
  masm.print(x);
  cc.bind(second);
  cc.jmp(done);
  masm.print("unreachable", x);
  cc.bind(cc.newLabel());
  masm.print("unreachable too", x);
  cc.bind(done);
  EXPECT_THAT(texts(run(0)), ElementsAre("taken", "x:<0x0 0>"));
}

TEST_F(Compiler, NeedsNeitherFinalizeNorALivingMacroAssembler) {
  MacroAssembler(cc).print("first function", x);
  cc.ret(x);
  cc.endFunc();
  begin_function();
  const asmjit::Label entry = cc.func()->label();
  MacroAssembler(cc).print(x);
  cc.ret(x);
  cc.endFunc();
  ASSERT_EQ(cc.finalize(), asmjit::kErrorOk);
  uint8_t* start = nullptr;
  ASSERT_EQ(runtime.add(&start, &code), asmjit::kErrorOk);
  const auto second = reinterpret_cast<Function>(start + code.labelOffset(entry));
  EXPECT_THAT(texts(record([&] { second(9); })), ElementsAre("x:<0x9 9>"));
}

TEST_F(Compiler, RefusesABadProbeAtOnceAndGoesOn) {
  EXPECT_THAT([&] { masm.print(Lanes<float>(x)); },
              ThrowsMessage<Exception>(HasSubstr("lanes of x")));
  EXPECT_THAT([&] { masm.print(x86::gpq(x.id() + 100)); },
              ThrowsMessage<Exception>(HasSubstr("did not make")));
  EXPECT_THAT([&] { masm.probe({x86::rax}, [](Context&, const VirtualRegisters&) {}); },
              ThrowsMessage<Exception>(HasSubstr("only virtual")));
  asmjit::CodeHolder other;
  other.init(runtime.environment());
  x86::Assembler assembler(&other);
  EXPECT_THAT([&] { MacroAssembler(assembler).print(x); },
              ThrowsMessage<Exception>(HasSubstr("x86::Compiler")));
  EXPECT_THAT(run(4).events, testing::IsEmpty());
  EXPECT_EQ(result, 4);
}

}  // namespace
}  // namespace jitprobe::test
