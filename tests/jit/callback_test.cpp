// Callbacks, and the stack that probes take.
#include <gmock/gmock.h>
#include <jitprobe/session.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <csetjmp>
#include <cstring>
#include <set>
#include <stdexcept>
#include <thread>

#include "tests/jit/harness.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

Probe callback(Callback function) {
  return {.kind = ProbeKind::callback, .name = "mine", .callback = std::move(function)};
}

/// The registers that a callback sees, and the rest from `state`.
MachineState seen_by(Context& context, const MachineState& before) {
  MachineState state = before;
  for (int id = 0; id < machine().general_count; ++id) state.general[id] = context.gpr(id);
  for (int id = 0; id < machine().mask_count; ++id) state.masks[id] = context.mask(id);
  for (int id = 0; id < machine().vector_count; ++id) {
    const auto bytes = context.vector(id, machine().vector_size);
    std::memcpy(state.vectors[id].data(), bytes.data(), bytes.size());
  }
  state.sp() = context.sp();
  state.flags = context.flags();
  state.fp_control = context.fp_control();
  for (int i = 0; i < 2 * kStackWindow; ++i) {
    state.stack[i] = context.stack<uint8_t>(i - kStackWindow);
  }
  return state;
}

void write_state(Context& context, const MachineState& state) {
  for (int id = 0; id < machine().general_count; ++id) context.gpr(id) = state.general[id];
  for (int id = 0; id < machine().mask_count; ++id) context.mask(id) = state.masks[id];
  for (int id = 0; id < machine().vector_count; ++id) {
    const auto bytes = context.vector(id, machine().vector_size);
    std::memcpy(bytes.data(), state.vectors[id].data(), bytes.size());
  }
  context.flags() = state.flags;
  context.fp_control() = state.fp_control;
  for (int i = 0; i < 2 * kStackWindow; ++i) {
    context.stack<uint8_t>(i - kStackWindow) = state.stack[i];
  }
}

class InEachForm : public testing::TestWithParam<Form> {
 protected:
  Random random{1};
};

std::string name_of_form(const testing::TestParamInfo<Form>& info) {
  return info.param == Form::registered ? "registered" : "unregistered";
}

using Callbacks = InEachForm;
INSTANTIATE_TEST_SUITE_P(, Callbacks, testing::ValuesIn(kForms), name_of_form);

TEST_P(Callbacks, ReadTheWholeState) {
  MachineState state;
  MachineState seen;
  uint64_t pc = 0;
  const Program program(callback([&](Context& context) {
                          trash_machine_state();
                          seen = seen_by(context, state);
                          pc = context.pc();
                        }),
                        GetParam());
  for (int i = 0; i < 200; ++i) {
    state = random_state(random);
    ASSERT_EQ(differences(state, program.run(state)), "");
    ASSERT_EQ(differences(state, seen), "");
    ASSERT_EQ(pc, program.pc());
  }
}

// sp goes to every place in and around the probe's own frame, and to another stack.
TEST_P(Callbacks, WriteTheWholeStateWhereverSpAndPcGo) {
  const GuardedMemory other_stack(1);
  MachineState wanted;
  const Program program(callback([&](Context& context) {
                          write_state(context, wanted);
                          if (wanted.exit == 1) context.pc() = program.other_exit();
                          errno = ERANGE;
                          trash_machine_state();
                        }),
                        GetParam());
  const auto step = static_cast<int>(machine().sp_alignment);
  for (int distance = -640; distance <= 640; distance += step) {
    for (const uint64_t exit : {0, 1}) {
      const MachineState state = random_state(random);
      wanted = random_state(random);
      wanted.sp() = distance == 640 ? other_stack.end() - kStackWindow : state.sp() + distance;
      wanted.exit = exit;
      wanted.other = state.other;
      wanted.error_number = state.error_number;
      ASSERT_EQ(differences(wanted, program.run(state)), "") << "sp moved by " << distance;
    }
  }
}

TEST_P(Callbacks, WritingTheLowLanesKeepsTheRest) {
  const Program program(
      callback([](Context& context) { context.vector(3, 16)[15] = std::byte{42}; }), GetParam());
  for (int i = 0; i < 20; ++i) {
    const MachineState state = random_state(random);
    MachineState wanted = state;
    wanted.vectors[3][15] = 42;
    ASSERT_EQ(differences(wanted, program.run(state)), "");
  }
}

TEST_P(Callbacks, ComputeAsOrdinaryCodeDoes) {
  int calls = 0;
  const Program program(callback([&](Context& /*context*/) {
                          EXPECT_EQ(calling_convention_faults(), "");
                          EXPECT_EQ(std::fegetround(), FE_TONEAREST);
                          const volatile long double three = 3;
                          EXPECT_EQ(1 / three, 1.0L / 3);
                          const volatile double tiny = 1e-308;
                          EXPECT_EQ(tiny / 1000, 1e-308 / 1000);
                          // glibc does this with the widest registers that there are.
                          const std::string text(100'000, 'x');
                          EXPECT_EQ(std::strlen((text + text).c_str()), 200'000U);
                          ++calls;
                        }),
                        GetParam());
  for (int i = 0; i < 100; ++i) {
    const MachineState state = random_state(random);
    ASSERT_EQ(differences(state, program.run(state)), "");
  }
  EXPECT_EQ(calls, 100);
}

TEST_P(Callbacks, MayRunProbesThemselves) {
  const Program print({.kind = ProbeKind::print, .items = {{.text = "."}}}, GetParam(),
                      return_code());
  int depth = 0;
  const Program inner(callback([&](Context& /*context*/) {
                        print.call();
                        if (++depth % 5 != 0) inner.call();
                        print.call();
                      }),
                      GetParam(), return_code());
  const Program outer(callback([&](Context& /*context*/) { inner.call(); }), GetParam());
  const auto run_twice = [&] {
    for (int i = 0; i < 2; ++i) {
      const MachineState state = random_state(random);
      EXPECT_EQ(differences(state, outer.run(state)), "");
    }
  };
  EXPECT_EQ(stderr_of(run_twice), std::string(20, '.'));
  EXPECT_EQ(record(run_twice).events.size(), 20U);
}

TEST_P(Callbacks, AnExceptionIsReportedAndTheProgramGoesOn) {
  const auto report_of = [&](Callback function) {
    const Program program(callback(std::move(function)), GetParam());
    const MachineState state = random_state(random);
    return stderr_of([&] { EXPECT_EQ(differences(state, program.run(state)), ""); });
  };
  const std::string start = "jitprobe: the callback of 'mine' threw, and the program goes on: ";
  EXPECT_EQ(report_of([](Context&) { throw std::runtime_error("no\x1b"); }), start + "no\\x1b\n");
  EXPECT_EQ(report_of([](Context&) { throw 1; }), start + "an exception of unknown type\n");
  EXPECT_EQ(report_of([](Context& c) { c.gpr(99); }),
            start +
                "there is no general register 99. If it is a virtual one, list it: "
                "probe({reg}, callback)\n");
  EXPECT_EQ(report_of([](Context& c) { c.vector(32, 16); }),
            start + "this CPU has no vector register 32 of 16 bytes\n");
  EXPECT_EQ(report_of([](Context& c) { c.mask(8); }), start + "this CPU has no mask register 8\n");
}

TEST_P(Callbacks, ClosuresAreFreedWithTheirCode) {
  const auto calls = std::make_shared<int>(0);
  {
    const Program program(callback([calls](Context&) { ++*calls; }), GetParam(), return_code());
    const Program formats(
        {.items = {{.kind = ItemKind::value, .formatter = [calls](uint64_t) { return ""; }}}},
        GetParam());
    program.call();
    EXPECT_EQ(calls.use_count(), 3);
  }
  EXPECT_EQ(*calls, 1);
  EXPECT_EQ(calls.use_count(), 1);
}

TEST_P(Callbacks, APrintIsNoCancellationPoint) {
  const Program print({.kind = ProbeKind::print, .items = {{.text = "printed"}}}, GetParam(),
                      return_code());
  bool went_on = false;
  const auto cancel_and_print = [&] {
    pthread_cancel(pthread_self());
    print.call();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    went_on = true;
  };
  EXPECT_EQ(stderr_of([&] { std::thread(cancel_and_print).join(); }), "printed");
  EXPECT_TRUE(went_on);
}

TEST_P(Callbacks, ALongjmpOutOfOneLeavesNoStackBehind) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer is not told of such a change of stack";
#endif
  static std::jmp_buf back;
  static std::set<void*> stacks;
  const Program program(callback([](Context&) {
                          stacks.insert(__builtin_frame_address(0));
                          std::longjmp(back, 1);  // NOLINT(cert-err52-cpp)
                        }),
                        GetParam(), return_code());
  const auto jump_out = [&] {
    if (setjmp(back) == 0) program.call();  // NOLINT(cert-err52-cpp)
  };
  for (int i = 0; i < 1000; ++i) jump_out();
  EXPECT_THAT(stacks.size(), testing::AllOf(testing::Ge(1), testing::Le(3)));
}

TEST(Cancellation, OneThatIsPendingWaitsForEachCallToEnd) {
  size_t events = 0;
  std::thread([&] {
    const TempDir dir;
    pthread_cancel(pthread_self());
    {
      const Session session(dir / "trace.jpt");
      const Program program({.items = {{.kind = ItemKind::word}}}, Form::registered, return_code());
      disable_probes("*");
      enable_probes("*");
      program.call();
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    events = load_trace(dir / "trace.jpt").events.size();
  }).join();
  EXPECT_EQ(events, 1);
}

// Bytes below sp, the red zone among them.
constexpr size_t kStackBudget = 1024;

/// Runs a probe in a new thread, with no more than the budget above a guard page, and notes how
/// much of that it takes.
void run_on_tiny_stack(const std::string& name, const Probe& probe, Form form, int runs) {
  constexpr uint8_t kPaint = 0xa5;
  const GuardedMemory stack(1);
  const Program program(probe, form);
  Random random(1);
  std::ranges::fill(stack.bytes(), kPaint);
  MachineState state = random_state(random);
  state.sp() = stack.start() + kStackBudget;
  std::thread([&] {
    for (int i = 0; i < runs; ++i) ASSERT_EQ(differences(state, program.run(state)), "");
  }).join();
  const auto lowest = std::ranges::find_if(stack.bytes(), [](uint8_t b) { return b != kPaint; });
  testing::Test::RecordProperty(name,
                                static_cast<int>(kStackBudget - (lowest - stack.bytes().begin())));
}

using TinyStack = InEachForm;
INSTANTIATE_TEST_SUITE_P(, TinyStack, testing::ValuesIn(kForms), name_of_form);

TEST_P(TinyStack, IsEnoughToRecordFromTheFirstHitOnWhileTheFileGrows) {
  const GuardedMemory data(1);
  const Address address{.offset = static_cast<int64_t>(data.start())};
  const Probe large{.items = {AllRegisters(),
                              {.kind = ItemKind::memory, .address = address, .size = 30'000},
                              {.kind = ItemKind::c_string, .address = address, .size = 10}}};
  const LoadedTrace trace = record([&] {
    run_on_tiny_stack("snapshot", large, GetParam(), 200);
    run_on_tiny_stack("count", {.kind = ProbeKind::count, .name = "hits"}, GetParam(), 3);
  });
  EXPECT_EQ(trace.events.size(), 200U);
  EXPECT_EQ(trace.counts.at("hits"), 3U);
}

TEST_P(TinyStack, IsEnoughToRecordABadPointer) {
  const Probe probe{.items = {{.kind = ItemKind::word, .address = {.offset = 16}}}};
  const LoadedTrace trace = record([&] { run_on_tiny_stack("bad_pointer", probe, GetParam(), 1); });
  EXPECT_EQ(trace.events.at(0).text(), "0x10:<unreadable>");
}

TEST_P(TinyStack, IsEnoughForACallbackThatTakesAMegabyte) {
  int calls = 0;
  const Probe probe = callback([&](Context& /*context*/) {
    std::array<volatile char, 1 << 20> large{};
    calls += 1 + large[0];
  });
  run_on_tiny_stack("callback", probe, GetParam(), 3);
  EXPECT_EQ(calls, 3);
}

TEST_P(TinyStack, IsEnoughToPrintAtOnce) {
  const Probe probe{.kind = ProbeKind::print,
                    .items = {{.kind = ItemKind::word, .address = {.offset = 16}}}};
  EXPECT_EQ(stderr_of([&] { run_on_tiny_stack("print", probe, GetParam(), 2); }),
            "0x10:<unreadable>0x10:<unreadable>");
}

}  // namespace
}  // namespace jitprobe::test
