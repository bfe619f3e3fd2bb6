// Times mean nothing in an emulator, so the fast path is held to a number of instructions.
#include <gmock/gmock.h>

#include <csignal>

#include "tests/jit/adapter_test.h"
#include "tests/runtime/architecture.h"

namespace jitprobe::test {
namespace {

namespace a64 = asmjit::a64;

uint64_t site_start;
uint64_t site_end;
int executed;

void count_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  const uint64_t pc = interrupted.uc_mcontext.pc;
  if (pc == site_end) {
    architecture::stop_stepping(interrupted);
  } else if (pc == site_start || executed > 0) {
    ++executed;
  }
}

/// From the start of a site to its end, at a hit that is not the thread's first.
int instructions_of(Form form, const a64::Gp& first, const a64::Gp& second) {
  TestJit jit;
  jit.masm.snapshot("two", first, second);
  const size_t size = jit.a.offset();
  jit.a.ret(a64::x30);
  auto* function = reinterpret_cast<void (*)(long, long)>(jit.finish(form));
  site_start = reinterpret_cast<uintptr_t>(function);
  site_end = site_start + size;
  executed = 0;

  struct sigaction action{};
  action.sa_sigaction = count_step;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
  const LoadedTrace trace = record([&] {
    function(1, 2);
    architecture::start_stepping();
    function(3, 4);
  });
  std::signal(SIGTRAP, SIG_DFL);
  EXPECT_THAT(trace.events.at(1).text(), testing::MatchesRegex(".0:<0x3 3> .1:<0x4 4>"));
  release(jit.runtime, function);
  return executed;
}

TEST(InstructionCount, ASnapshotOfTwoRegistersExecutesAtMost47) {
  const char* clock = std::getenv("JITPROBE_CLOCK");
  if (clock != nullptr && std::string_view(clock) == "monotonic") {
    GTEST_SKIP() << "the limit is for the virtual counter";
  }
  for (const Form form : kForms) {
    const int count = instructions_of(form, a64::x0, a64::x1);
    RecordProperty(form == Form::registered ? "registered" : "unregistered", count);
    EXPECT_GT(count, 0);
    EXPECT_LE(count, 47);
    EXPECT_EQ(instructions_of(form, a64::w0, a64::w1), count);
  }
}

}  // namespace
}  // namespace jitprobe::test
