// Whatever the probe and the state: the state stays as it was, and what is shown is true.
// --gtest_random_seed=N tries other cases.
#include <gtest/gtest.h>
#include <jitprobe/session.h>
#include <sys/resource.h>

#include <cerrno>
#include <chrono>
#include <deque>

#include "runtime/format.h"
#include "tests/jit/harness.h"
#include "tests/jit/random_probe.h"

namespace jitprobe::test {
namespace {

constexpr int kRuns = 5;

int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

struct Case : RandomProbe {
  std::unique_ptr<Program> program;
  uint64_t runs = 0;
  uint64_t callbacks = 0;
  int64_t start_time = 0;
  int64_t end_time = 0;

  uint64_t hits() const { return condition_holds ? (runs + probe.every - 1) / probe.every : 0; }
  bool is(ProbeKind kind) const { return probe.kind == kind; }
};

class Property : public testing::Test {
 protected:
  Property() {
    for (uint8_t& byte : data_.bytes()) byte = random();
  }

  void emit_cases(int count) {
    for (int i = 0; i < count; ++i) {
      Case& made = cases.emplace_back(Case{random_probe(random, data_)});
      made.probe.name = "case " + std::to_string(i);
      if (made.is(ProbeKind::callback)) {
        made.probe.callback = [&made](Context& /*context*/) {
          EXPECT_EQ(calling_convention_faults(), "");
          ++made.callbacks;
          errno = EDOM;
          trash_machine_state();
        };
      }
      made.program = std::make_unique<Program>(made.probe, kForms[i % 2]);
    }
  }

  static void run_case(Case& one, int runs) {
    one.start_time = now();
    for (int i = 0; i < runs; ++i, ++one.runs) {
      MachineState after = one.program->run(one.state);
      for (const Register& dead : one.probe.clobbers) {
        if (dead.bank == RegisterBank::general) after.general[dead.id] = one.state.general[dead.id];
        if (dead.bank == RegisterBank::flags) after.flags = one.state.flags;
      }
      ASSERT_EQ(differences(one.state, after), "") << one.probe.name;
    }
    one.end_time = now();
  }

  void run_cases() {
    for (Case& one : cases) run_case(one, kRuns);
  }

  /// Takes all but a few hundred bytes of a chunk.
  void fill_chunk() { filler_.call(); }

  void expect_callbacks() {
    for (const Case& one : cases) {
      EXPECT_EQ(one.callbacks, one.is(ProbeKind::callback) ? one.hits() : 0) << one.probe.name;
    }
  }

  void expect_all_in(LoadedTrace trace) {
    // The trace's times are converted from another clock.
    constexpr int64_t kClockError = 1'000'000;
    EXPECT_EQ(trace.warnings, std::vector<std::string>{});
    std::erase_if(trace.events, [](const LoadedEvent& e) { return e.site->name == "filler"; });
    auto event = trace.events.begin();
    for (const Case& one : cases) {
      SCOPED_TRACE(one.probe.name);
      EXPECT_EQ(trace.counts[one.probe.name], one.is(ProbeKind::count) ? one.hits() : 0);
      if (one.is(ProbeKind::count) || one.is(ProbeKind::callback)) continue;
      const std::string text = one.text(one.program->pc());
      for (uint64_t hit = 0; hit < one.hits(); ++hit, ++event) {
        ASSERT_TRUE(event != trace.events.end());
        ASSERT_EQ(event->site->name, one.probe.name);
        ASSERT_EQ(event->site->kind, one.probe.kind);
        ASSERT_EQ(event->site->mark_id, one.probe.mark_id);
        ASSERT_EQ(event->text(), text);
        ASSERT_LT(event->time, one.end_time + kClockError);
        ASSERT_GT(event->time, one.probe.timed ? one.start_time - kClockError : 0);
      }
    }
    EXPECT_TRUE(event == trace.events.end());
    expect_callbacks();
  }

  Random random{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
  std::deque<Case> cases;

 private:
  GuardedMemory data_{format::kChunkSize, true};
  Program filler_{{.name = "filler",
                   .items = {{.kind = ItemKind::memory,
                              .address = {.offset = static_cast<int64_t>(data_.start())},
                              .size = format::kMaxValueBytes - sizeof(MemoryHeader)}}},
                  Form::registered,
                  return_code()};
};

TEST_F(Property, TheDumpGivesBackTheStateThatWasLoaded) {
  const Program empty({}, Form::unregistered);
  for (int i = 0; i < 200; ++i) {
    const MachineState state = random_state(random);
    ASSERT_EQ(differences(state, run(reinterpret_cast<void*>(empty.pc()), state)), "");
  }
}

TEST_F(Property, RecordedValuesAreTrue) {
  expect_all_in(record([&] {
    emit_cases(1500);
    run_cases();
  }));
}

TEST_F(Property, CodeFromBeforeTheSessionRecordsAcrossTheEndOfAChunk) {
  emit_cases(150);
  expect_all_in(record([&] {
    for (Case& one : cases) {
      fill_chunk();
      run_case(one, 70);  // enough for the smallest records to get there
    }
  }));
}

TEST_F(Property, WithoutASessionOnlyPrintsAndCallbacksAct) {
  emit_cases(1000);
  for (Case& one : cases) {
    const std::string actual = stderr_of([&] { run_case(one, kRuns); });
    std::string expected;
    for (uint64_t i = 0; one.is(ProbeKind::print) && i < one.hits(); ++i) {
      expected += one.text(one.program->pc());
    }
    ASSERT_EQ(actual, expected) << one.probe.name;
  }
  expect_callbacks();
}

TEST_F(Property, SitesThatAreOffDoNothingUntilTheyAreOnAgain) {
  emit_cases(300);
  expect_all_in(record([&] {
    EXPECT_EQ(disable_probes("case *"), cases.size());
    run_cases();
    for (Case& one : cases) one.runs = 0;
    enable_probes("case *");
    run_cases();
  }));
}

TEST_F(Property, AFullBufferDropsAndCounts) {
  constexpr uint64_t kFillers = 100;  // more than the pool holds
  emit_cases(300);
  LoadedTrace trace;
  const std::string messages = stderr_of([&] {
    trace = record([&] {
      rlimit usual{};
      getrlimit(RLIMIT_FSIZE, &usual);
      const rlimit small{20 * format::kChunkSize, usual.rlim_max};
      setrlimit(RLIMIT_FSIZE, &small);
      for (uint64_t i = 0; i < kFillers; ++i) fill_chunk();
      run_cases();
      setrlimit(RLIMIT_FSIZE, &usual);
    });
  });
  EXPECT_NE(messages.find("can't grow"), std::string::npos);
  for (const LoadedEvent& event : trace.events) ASSERT_EQ(event.site->name, "filler");
  uint64_t dropped = kFillers - trace.events.size();
  for (const Case& one : cases) {
    dropped += one.is(ProbeKind::callback) ? 0 : one.hits() - trace.counts[one.probe.name];
  }
  EXPECT_EQ(trace.health[trace::Stat::dropped_events], dropped);
  expect_callbacks();
}

}  // namespace
}  // namespace jitprobe::test
