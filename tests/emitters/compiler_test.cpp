// AsmJit's Builder and Compiler, on every architecture.
#include "tests/emitters/compiler_test.h"

#include <fmt/format.h>

#include <random>

namespace jitprobe::test {
namespace {

using isa::CondCode;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Builder, TakesProbesAtItsCursor) {
  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  isa::Builder builder(&code);
  MacroAssembler masm(builder);
  builder.mov(kScratch, 1);
  asmjit::BaseNode* const middle = builder.cursor();
  add(builder, kScratch, kArgument);
  masm.print(kScratch);
  builder.mov(kResult, kScratch);
  return_to_caller(builder);
  builder.setCursor(middle);
  masm.print(kScratch);
  const auto function = masm.finalize<Function>(runtime, "f");
  EXPECT_THAT(texts(record([&] { EXPECT_EQ(function(2), 3); })),
              ElementsAre(EndsWith(":<0x1 1>"), EndsWith(":<0x3 3>")));
  release(runtime, function);
}

TEST_F(Compiler, SeesAnyNumberOfSpilledRegistersAndKeepsTheFlags) {
  std::mt19937_64 random(6);
  std::vector<isa::Gp> registers;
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
  jump_if(cc, CondCode::kNotEqual, wrong);
  for (const isa::Gp& reg : registers) add(cc, x, reg);
  cc.bind(wrong);

  const LoadedTrace trace = run(5);
  EXPECT_EQ(result, sum);
  ASSERT_EQ(trace.events.size(), 1);
  for (int i = 0; i < 60; ++i) EXPECT_EQ(trace.events[0].value("v" + std::to_string(i)), values[i]);
}

TEST_F(Compiler, TakesVirtualRegistersInAddressesAndConditions) {
  const std::array<uint32_t, 4> words = {10, 11, 12, 13};
  const isa::Gp i = constant(0, "i");
  const asmjit::Label loop = cc.newLabel();
  cc.bind(loop);
  masm.when(i >= 2).snapshot("word", MemWord<uint32_t>(word_at(x, i)));
  add(cc, i, 1);
  cc.cmp(i, 4);
  jump_if(cc, CondCode::kUnsignedLT, loop);
  const LoadedTrace trace = run(reinterpret_cast<uintptr_t>(words.data()));
  ASSERT_EQ(trace.events.size(), 2);
  EXPECT_EQ(trace.events[0].value("[x+i*4]"), 12);
  EXPECT_EQ(trace.events[1].value("[x+i*4]"), 13);
}

TEST_F(Compiler, ReadsItsStackAreas) {
  const isa::Mem area = cc.newStack(32, kLargestStackAlignment, "area").cloneAdjusted(8);
  store(cc, x, area);
  masm.snapshot("stack", MemWord<uint64_t>(area));
  EXPECT_EQ(run(77).events.at(0).value("[area+8]"), 77);
}

TEST_F(Compiler, ReachesItsSlotsInALargeFrame) {
  store(cc, x, cc.newStack(100'000, 16));
  std::vector<isa::Gp> registers;
  registers.reserve(20);
  for (int i = 0; i < 20; ++i) registers.push_back(constant(i, "v"));
  const auto real = new_real(cc, "real");
  to_real(cc, real, x);
  for (const isa::Gp& reg : registers) {
    masm.snapshot("far", reg, real);
    masm.probe({reg}, [reg](Context&, const VirtualRegisters& v) { v.value<uint64_t>(reg) *= 2; });
  }
  for (const isa::Gp& reg : registers) add(cc, x, reg);

  const LoadedTrace trace = run(2);
  EXPECT_EQ(result, 2 + (19 * 20));
  for (int i = 0; i < 20; ++i) {
    EXPECT_EQ(trace.events.at(i).text(),
              fmt::format("v:<0x{0:x} {0}> real:<0x4000000000000000 2>", i));
  }
}

TEST_F(Compiler, ShowsPhysicalRegistersBesideVirtualOnes) {
  uint64_t argument = 0;
  uint64_t sp = 0;
  masm.snapshot("both", x, kArgument, kStackPointer);
  masm.probe([&](Context& c) {
    argument = c.gpr(kArgument);
    sp = c.sp();
  });
  const std::string text = run(0xabc).events.at(0).text();
  EXPECT_THAT(text, testing::StartsWith("x:<0xabc 2748>"));
  EXPECT_THAT(text, testing::ContainsRegex(fmt::format(
                        "> [a-z0-9]+:<0x{0:x} {0}> r?sp:<0x{1:x} {1}>$", argument, sp)));
}

TEST_F(Compiler, ShowsVectors) {
  const auto real = new_real(cc, "real");
  to_real(cc, real, x);
  masm.print(real);
  EXPECT_THAT(texts(run(2)), ElementsAre("real:<0x4000000000000000 2>"));
}

TEST_F(Compiler, LetsACallbackWriteVirtualRegisters) {
  const auto real = new_real(cc, "real");
  const isa::Gp whole = cc.newUInt64();
  to_real(cc, real, low_half(x));
  masm.probe({low_half(x), real}, [&](Context&, const VirtualRegisters& v) {
    v.value<uint32_t>(x) += 1;
    v.value<double>(real) *= 10;
    EXPECT_THROW(v.value<uint64_t>(whole), Exception);
  });
  to_whole(cc, whole, real);
  add(cc, x, whole);
  run(0x5'0000'0002);
  EXPECT_EQ(result, 0x5'0000'0003 + 20);
}

TEST_F(Compiler, RunsProbesOnlyOnTheirOwnPath) {
  const asmjit::Label first = cc.newLabel();
  const asmjit::Label second = cc.newLabel();
  const asmjit::Label done = cc.newLabel();
  cc.cmp(x, 0);
  jump_if(cc, CondCode::kEqual, first);
  masm.print("skipped");
  cc.bind(first);
  masm.print("taken");
  jump_if(cc, CondCode::kNotEqual, second);
  masm.print(x);
  cc.bind(second);
  jump(cc, done);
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
  EXPECT_THAT([&] { masm.print(isa::Gp(x, x.id() + 100)); },
              ThrowsMessage<Exception>(HasSubstr("did not make")));
  EXPECT_THAT([&] { masm.probe({kResult}, [](Context&, const VirtualRegisters&) {}); },
              ThrowsMessage<Exception>(HasSubstr("only virtual")));
  asmjit::CodeHolder other;
  other.init(runtime.environment());
  isa::Assembler assembler(&other);
  EXPECT_THAT([&] { MacroAssembler(assembler).print(x); },
              ThrowsMessage<Exception>(HasSubstr("its Compiler")));
  EXPECT_THAT(run(4).events, testing::IsEmpty());
  EXPECT_EQ(result, 4);
}

}  // namespace
}  // namespace jitprobe::test
