// The manual's samples in C++ and C.
#include <gmock/gmock.h>
#include <jitprobe/wasm_markers.h>

#include <array>

#include "tests/manual/sample_test.h"

extern "C" size_t emit_c_sample(uint8_t* code, size_t capacity);

namespace jitprobe::test {
namespace {

using namespace asmjit;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

using Manual = SampleTest;

/// For samples that go on from an assembler.
class ManualProbes : public SampleTest {
 protected:
  template <typename Function>
  Function* finish() {
    a.ret();
    return masm.finalize<Function*>(runtime, "sample");
  }

  x86::Assembler a{&code};
  MacroAssembler masm{a};
};

TEST_F(Manual, TheFirstProbePrintsWhatTheReadmeShows) {
  x86::Assembler a(&code);
  a.lea(x86::rax, x86::ptr(x86::rdi, x86::rsi));
#include "README/jitprobe.inc"
  a.ret();
  testing::internal::CaptureStderr();
  masm.finalize<void (*)(long, long)>(runtime, "add")(40, 2);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "rdi:<0x28 40> + rsi:<0x2 2> = rax:<0x2a 42>\n");
}

TEST_F(Manual, AWholeFunction) {
  record();
  const std::array numbers = {10, 20, 30};
#include "probes/probes.inc"
  EXPECT_EQ(third, 30);
  EXPECT_THAT(
      events(),
      ElementsAre("load: ", MatchesRegex("element: rsi:<0x2 2> 0x.*:<0x0000001e 30>"), "load: "));
}

TEST_F(ManualProbes, ASession) {
  masm.snapshot("hit");
  const auto run = finish<void()>();
  {
#include "probes/recording.inc"
    run();
  }
  run();
  EXPECT_EQ(events(), Lines{"hit: "});
}

TEST_F(ManualProbes, AFormatter) {
  record();
  a.mov(x86::rax, x86::rdi);
#include "probes/items.inc"
  const auto run = finish<void(long)>();
  run(42);
  run(43);
  EXPECT_THAT(events(), ElementsAre("result: rax:<smi 21>", "result: rax:<object>"));
}

TEST_F(ManualProbes, LessData) {
  record();
  a.mov(x86::rax, x86::rdi);
  a.mov(x86::rcx, x86::rdi);
#include "probes/less-data.inc"
  const auto run = finish<void(long)>();
  run(100);
  run(101);
  EXPECT_THAT(events(), ElementsAre("sample: rax:<0x64 100>", "value: rax:<0x64 100>",
                                    "long: rcx:<0x65 101>", "value: rax:<0x65 101>"));
}

TEST_F(ManualProbes, Slices) {
  record();
#include "probes/slices.inc"
  finish<void(long)>()(7);
  EXPECT_THAT(events(), ElementsAre("request: rdi:<0x7 7>", "request: rdi:<0x7 7>"));
  const LoadedTrace trace = load_trace("run.jpt");
  ASSERT_EQ(trace.slices.size(), 1);
  EXPECT_EQ(trace.slices[0].ending, trace::SliceEnding::normal);
}

TEST_F(ManualProbes, Conditions) {
  a.cmp(x86::rdi, x86::rsi);
#include "probes/conditions.inc"
  const auto run = finish<void(long, long, const int*)>();
  const int answer = 42;
  testing::internal::CaptureStderr();
  run(8, 9, nullptr);
  run(INT64_MIN, 1, &answer);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "aligned\nout of bounds\nfound\noverflow\n");
}

TEST_F(ManualProbes, ManySites) {
  record();
  const uint64_t guest_pc = 0x401000;
  a.mov(x86::eax, 1);
#include "probes/many-sites.inc"
  finish<void()>()();
  EXPECT_THAT(events(), ElementsAre("block: rax:<0x1 1>"));
  const LoadedTrace trace = load_trace("run.jpt");
  EXPECT_EQ(trace.events.at(0).site->tag, guest_pc);
  EXPECT_EQ(trace.counts.at("runs"), 1);
}

TEST_F(ManualProbes, ACallback) {
  if (!CpuInfo::host().features().x86().hasAVX()) GTEST_SKIP() << "needs AVX";
  static uint64_t address_of_handler = 0;
#include "probes/callbacks.inc"
  a.vmovups(x86::ptr(x86::rdi), x86::ymm1);
  a.ret();
  const size_t handler = a.offset();
  a.inc(x86::eax);
  const auto run = finish<int(float*, float)>();
  address_of_handler = reinterpret_cast<uint64_t>(run) + handler;
  std::array<float, 8> lanes{};
  EXPECT_EQ(run(lanes.data(), 2.5F), 43);
  EXPECT_EQ(lanes[7], 2.5F);
}

TEST_F(ManualProbes, Switching) {
  record();
  for (const char* name : {"gc.mark", "gc.sweep", "parse"}) masm.snapshot(name);
  const auto run = finish<void()>();
#include "probes/switching.inc"
  run();
  EXPECT_THAT(events(), ElementsAre("gc.mark: ", "parse: "));
}

TEST_F(Manual, VirtualRegisters) {
  record();
  x86::Compiler cc(&code);
  MacroAssembler masm(cc);
  const x86::Gp array = cc.newUIntPtr("array");
  const x86::Xmm sum = cc.newXmm("sum");
  const Label loop = cc.newLabel();
  const Imm limit = 103;
  cc.addFunc(FuncSignatureT<void, uint32_t*>())->setArg(0, array);
#include "other-jits/asmjit-s-builder-and-compiler.inc"
  cc.pcmpeqd(sum, sum);
#include "other-jits/asmjit-s-builder-and-compiler-2.inc"
  cc.mov(x86::ptr(array), i);
  cc.movups(x86::ptr(array, 8), sum);
  cc.endFunc();

  std::array<uint32_t, 104> numbers{};
  numbers[103] = 7;
  masm.finalize<void (*)(uint32_t*)>(runtime, "sample")(numbers.data());
  EXPECT_THAT(events(), ElementsAre(HasSubstr("loop: i:<0x65 101>"), HasSubstr("i:<0x66 102>"),
                                    MatchesRegex("loop: i:<0x67 103> .*:<0x00000007 7>")));
  EXPECT_THAT(std::span(numbers).first(6), ElementsAre(104, 0, ~0U, ~0U, 0, ~0U));
}

TEST_F(ManualProbes, TheCApi) {
  record();
  std::array<uint8_t, 64> site{};
  a.mov(x86::ecx, 5);
  a.embed(site.data(), emit_c_sample(site.data(), site.size()));
  const std::array<uint32_t, 3> words = {0, 0, 9};
  const auto run = finish<void(const uint32_t*)>();
  for (int i = 0; i < 1000; ++i) run(words.data());
  EXPECT_THAT(events(), ElementsAre(MatchesRegex("loop: rcx:<0x5 5> .*:<0x00000009 9>")));
}

TEST_F(Manual, AMarkerModule) {
#include "wasm-marks/making-a-module.inc"
  const std::string bytes(module.begin(), module.end());
  EXPECT_TRUE(bytes.starts_with(std::string_view("\0asm", 4)));
  EXPECT_THAT(bytes, HasSubstr("STOP_PARSE"));
}

}  // namespace
}  // namespace jitprobe::test
