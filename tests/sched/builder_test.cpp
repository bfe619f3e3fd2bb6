#include <fmt/core.h>
#include <gmock/gmock.h>

#include "trace/model/scheduling.h"

namespace jitprobe::trace {
namespace {

using testing::ElementsAre;

struct Rows {
  explicit Rows(SchedulingRules rules) : builder(rules) {}

  void add(const auto& event) { use(builder.add(event)); }

  void use(const SchedulingBuilder::Step& step) {
    slices.resize(slices.size() + step.begun_slices.size());
    states.resize(states.size() + step.begun_states.size());
    for (const SchedSlice& slice : step.ended_slices) {
      slices.at(slice.id) = fmt::format("{} {} {} {}", slice.thread ? slice.thread->name : "idle",
                                        slice.start, slice.duration, slice.end_state);
    }
    for (const ThreadState& state : step.ended_states) {
      states.at(state.id) =
          fmt::format("{} {} {} {}{}", state.thread->name, state.start, state.duration, state.state,
                      state.waker ? " by " + state.waker->name : "");
    }
  }

  SchedulingBuilder builder;
  std::vector<std::string> slices;
  std::vector<std::string> states;
};

const Thread a = {.index = 0, .tid = 1, .name = "a"};
const Thread b = {.index = 1, .tid = 2, .name = "b"};

TEST(Scheduling, AWholeMachineHasIdleSlicesAndWakers) {
  Rows rows(SchedulingRules::whole_machine);
  rows.add(ContextSwitch{10, 0, &a, &b, "S"});
  rows.add(Wakeup{15, 0, &a, &b});
  rows.add(Wakeup{16, 0, &a, &b});
  rows.add(ContextSwitch{20, 0, &b, nullptr, "D"});
  rows.add(ContextSwitch{30, 0, nullptr, &a, "R"});
  rows.use(rows.builder.finish());
  EXPECT_THAT(rows.slices, ElementsAre("b 10 10 D", "idle 20 10 R", "a 30 -1 "));
  EXPECT_THAT(rows.states, ElementsAre("a 10 5 S", "b 10 10 Running", "a 15 15 R by b", "b 20 -1 D",
                                       "a 30 -1 Running"));
}

TEST(Scheduling, ALostSwitchInventsNoCpuTime) {
  Rows rows(SchedulingRules::one_program);
  rows.add(ContextSwitch{10, 0, nullptr, &a});
  rows.add(ContextSwitch{50, 0, nullptr, &a});
  rows.add(ContextSwitch{60, 0, &a, nullptr, "S"});
  rows.use(rows.builder.finish());
  EXPECT_THAT(rows.slices, ElementsAre("a 10 -1 ", "a 50 10 S"));
  EXPECT_THAT(rows.states, ElementsAre("a 10 -1 Running", "a 50 10 Running", "a 60 -1 S"));
  EXPECT_EQ(rows.builder.mismatched_switches(), 1U);
}

TEST(Scheduling, FuchsiaDoesNotCheckWhoLeaves) {
  Rows rows(SchedulingRules::fuchsia);
  rows.add(ContextSwitch{10, 0, nullptr, &a});
  rows.add(ContextSwitch{20, 0, &b, nullptr, "S"});
  rows.use(rows.builder.finish());
  EXPECT_THAT(rows.slices, ElementsAre("a 10 10 S"));
  EXPECT_FALSE(rows.builder.keeps_unfinished());
}

}  // namespace
}  // namespace jitprobe::trace
