// Conditions, labels and dead registers, as an AsmJit user writes them.
#include <gmock/gmock.h>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

class Conditions : public Adapter {
 protected:
  void expect_hit(bool acts, const std::function<MacroAssembler(MacroAssembler&)>& narrow) {
    expect_text([&](MacroAssembler& masm) { narrow(masm).print("hit"); },
                [&](uint64_t) { return acts ? "hit" : ""; });
  }

  void expect_when(bool holds, const Condition& condition) {
    expect_hit(holds, [&](MacroAssembler& masm) { return masm.when(condition); });
  }
};

TEST_F(Conditions, AddUp) {
  reg(kArgument) = 5;
  reg(kScratch) = 0;
  for (const int first : {4, 5}) {
    for (const int second : {0, 1}) {
      const bool both = first == 5 && second == 0;
      expect_hit(
          both, [&](auto& masm) { return masm.when(kArgument == first).when(kScratch == second); });
      expect_when(both, kArgument == first && kScratch == second);
    }
  }
}

TEST_F(Conditions, TestBitsRegistersAndWords) {
  reg(kArgument) = before_guard(std::string("\xfe\xff\xff\xff", 4));
  reg(kScratch) = -3;
  expect_when(true, (kScratch & 7) == 5);
  expect_when(false, (kScratch & 2) != 0);
  expect_when(true, Signed(kScratch) < kArgument);
  expect_when(false, Unsigned(kScratch) < kArgument);
  expect_when(true, MemWord<int32_t>(kArgument) < 0);
  expect_when(true, MemWord<uint32_t>(kArgument) > 1);
  expect_when(true, MemWord<int32_t>(kArgument) > low_half(kScratch));
  // It reaches into the guard page.
  expect_when(false, MemWord<int64_t>(kArgument) == 0);
  expect_when(false, MemWord<int64_t>(kArgument) != 0);
}

// The processor's own branch is the oracle.
TEST_F(Conditions, ACodeHoldsWhereItsBranchIsTaken) {
  Random random(1);
  for (const isa::CondCode code : kConditionCodes) {
    TestJit jit;
    const asmjit::Label taken = jit.a.newLabel();
    jit.masm.when(code).print("hit");
    jump_if(jit.a, code, taken);
    for (const int exit : {0, 1}) {
      if (exit == 1) jit.a.bind(taken);
      jit.a.embed(exit_code(exit).data(), exit_code(exit).size());
    }
    void* function = jit.finish(Form::registered);
    for (int i = 0; i < 40; ++i) {
      uint64_t exit = 0;
      const std::string text = stderr_of([&] { exit = run(function, random_state(random)).exit; });
      ASSERT_EQ(text, exit == 1 ? "hit" : "") << static_cast<int>(code);
    }
    release(jit.runtime, function);
  }
}

TEST_F(Adapter, LabelsAndConstantPoolsAreAddresses) {
  for (const Form form : kForms) {
    TestJit jit;
    const asmjit::Label start = jit.a.newLabel();
    const asmjit::Label behind = jit.a.newLabel();
    const asmjit::Label before = jit.a.newLabel();
    jump(jit.a, start);
    jit.a.bind(before);
    jit.a.embed("abc\0\0\0\0\0\0\0\0", 12);
    jit.a.align(asmjit::AlignMode::kCode, 4);
    jit.a.bind(start);
    jit.masm.when(MemWord<int>(behind) == 7)
        .print(MemWord<int>(isa::ptr(behind, 4)), " ", CString(before), " ", MemWord<int>(behind));
    jit.a.embed(exit_code(0).data(), exit_code(0).size());
    jit.a.bind(behind);
    jit.a.embedInt32(7);
    jit.a.embedInt32(8);
    void* function = jit.finish(form);
    const auto address = [&](const asmjit::Label& label) {
      return reinterpret_cast<uintptr_t>(function) + jit.code.labelOffset(label);
    };
    const std::string text = printed("0x%lx:<0x00000008 8> 0x%lx:<\"abc\"> 0x%lx:<0x00000007 7>",
                                     address(behind) + 4, address(before), address(behind));
    const auto run_once = [&] { EXPECT_EQ(differences(state, run(function, state)), ""); };
    EXPECT_EQ(stderr_of(run_once), text);
    EXPECT_EQ(record(run_once).events.at(0).text(), text);
    release(jit.runtime, function);
  }
}

TEST_F(Adapter, OnlyWhatCanBeDeadIsClobbered) {
  EXPECT_THAT(refusal([](MacroAssembler& masm) { masm.clobbering(kStackPointer).count("c"); }),
              testing::EndsWith("a whole register other than the stack pointer"));
}

}  // namespace
}  // namespace jitprobe::test
