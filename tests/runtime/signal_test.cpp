// A signal handler that hits a probe, at every instruction of another.
#include <jitprobe/session.h>

#include <sys/time.h>

#include <csetjmp>
#include <csignal>

#include "tests/runtime/architecture.h"
#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"

namespace jitprobe::test {
namespace {

enum class Moment : uint8_t { with_room, change_of_chunk, wrap_of_ring, first_hit_of_thread };
/// What the handler does after its first hit.
enum class Then : uint8_t { returns, hits_at_every_step, jumps_out, forks };

struct Stepper {
  const Loop* inner;
  Then then;
  uint64_t steps_to_skip;
  uint64_t hits;
  sigjmp_buf way_out;
  bool has_forked;
  bool is_child;
};
Stepper stepper;

void on_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (stepper.steps_to_skip > 0) {
    --stepper.steps_to_skip;
    return;
  }
  // Restoring the flags starts the steps again.
  if (stepper.has_forked) return architecture::stop_stepping(*static_cast<ucontext_t*>(context));
  stepper.inner->run(1, stepper.hits++);
  if (stepper.then == Then::returns || stepper.then == Then::forks) {
    architecture::stop_stepping(*static_cast<ucontext_t*>(context));
  }
  if (stepper.then == Then::forks) {
    const pid_t child = fork();
    stepper.has_forked = true;
    stepper.is_child = child == 0;
    if (child != 0 && wait_status(child) != 0) std::abort();
  }
  if (stepper.then == Then::jumps_out) siglongjmp(stepper.way_out, 1);
}

void step_through(const Loop& loop, uint64_t index) {
  if (sigsetjmp(stepper.way_out, 1) != 0) return;
  architecture::start_stepping();
  loop.run(1, index);
  architecture::stop_stepping();
}

class Stepping : public RuntimeTest, public testing::WithParamInterface<std::tuple<Moment, Then>> {
 protected:
  /// One trial for each instruction at which the handler can first hit. Returns how many.
  uint64_t record_trials() {
    // The second of these starts a chunk, and the third leaves too little of it for any record.
    const std::vector filling = {snapshot("before", 64'896), snapshot("before", 64'896),
                                 snapshot("before", 376)};
    const Loop before(moment == Moment::with_room ? std::vector(3, snapshot("before")) : filling);
    const Loop outer({snapshot("outer"), count("outer")});
    const Loop inner({snapshot("inner"), count("inner")});
    const Loop after({snapshot("after")});
    const Loop in_child({snapshot("child")});
    struct sigaction action{};
    action.sa_sigaction = on_step;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    stepper = {.inner = &inner, .then = then};

    const Session session(path, {.ring_bytes = moment == Moment::wrap_of_ring ? 128U << 10 : 0});
    uint64_t trials = 0;
    for (; stepper.steps_to_skip == 0; ++trials) {
      stepper.steps_to_skip = trials * stride;
      stepper.has_forked = false;
      in_threads(1, [&] {
        if (moment != Moment::first_hit_of_thread) before.run(1, trials);
        step_through(outer, trials);
        if (stepper.is_child) {
          in_child.run(1, trials);
          _exit(0);
        }
        after.run(1, trials);
      });
    }
    return trials;
  }

  Moment moment = std::get<Moment>(GetParam());
  Then then = std::get<Then>(GetParam());
  // Steps are slow. Where each trial goes on to the end, a few of them reach every instruction.
  uint64_t stride = then == Then::hits_at_every_step ? 29 : 1;
};

TEST_P(Stepping, TearsAndLosesNoRecord) {
  const uint64_t trials = record_trials();
  EXPECT_GT(trials * stride, moment == Moment::with_room ? 40 : 200) << "the path was too short";
  LoadedTrace trace = load_trace(path);
  EXPECT_EQ(problems(trace.health), Lines{});
  EXPECT_EQ(trace.counts.at("inner"), stepper.hits);

  const uint64_t counted = trace.counts.at("outer");
  const uint64_t recorded = trace.events.size() + trace.health[Stat::overwritten_events] -
                            stepper.hits - (moment == Moment::first_hit_of_thread ? 1 : 4) * trials;
  if (then == Then::forks) {
    // The hit that a fork interrupts is the parent's, and may be the child's too.
    std::erase_if(trace.events, [](const LoadedEvent& event) {
      return event.pid != static_cast<uint64_t>(getpid()) && event.site->name == "outer";
    });
    EXPECT_EQ(indices(trace, "outer"), sequence(trials));
    EXPECT_EQ(indices(trace, "after"), sequence(trials));
    EXPECT_EQ(indices(trace, "child"), sequence(stepper.hits));
    return;
  }
  // A hit that was left by a jump may be missing.
  EXPECT_GE(counted, then == Then::jumps_out ? 1 : trials);
  EXPECT_GE(recorded, counted);
  EXPECT_LE(recorded, trials);

  const Indices outer = indices(trace, "outer");
  EXPECT_EQ(std::ranges::adjacent_find(outer, std::greater_equal()), outer.end());
  EXPECT_EQ(outer.at(outer.size() - 1), trials - 1);
  if (moment == Moment::wrap_of_ring) {
    EXPECT_GT(trace.health[Stat::overwritten_events], 0);
  } else {
    EXPECT_EQ(indices(trace, "inner"), sequence(stepper.hits));
    EXPECT_EQ(indices(trace, "after"), sequence(trials));
  }
}

std::string name_of_case(const testing::TestParamInfo<Stepping::ParamType>& info) {
  const Lines moments = {"WithRoom", "ChangeOfChunk", "WrapOfRing", "FirstHitOfThread"};
  const Lines thens = {"Returns", "HitsAtEveryStep", "JumpsOut", "Forks"};
  return moments.at(static_cast<size_t>(std::get<Moment>(info.param))) + "_" +
         thens.at(static_cast<size_t>(std::get<Then>(info.param)));
}

INSTANTIATE_TEST_SUITE_P(
    Signal, Stepping,
    testing::Combine(testing::Values(Moment::with_room, Moment::change_of_chunk,
                                     Moment::wrap_of_ring, Moment::first_hit_of_thread),
                     testing::Values(Then::returns, Then::hits_at_every_step, Then::jumps_out)),
    name_of_case);
INSTANTIATE_TEST_SUITE_P(Fork, Stepping,
                         testing::Combine(testing::Values(Moment::with_room,
                                                          Moment::change_of_chunk),
                                          testing::Values(Then::forks)),
                         name_of_case);

using Storm = RuntimeTest;

void set_timer(suseconds_t microseconds) {
  const itimerval period = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_REAL, &period, nullptr);
}

TEST_F(Storm, HandlersThatMayNestDoNotPileUp) {
  constexpr uint64_t kHits = 500'000;
  if (is_emulated()) GTEST_SKIP() << "an emulator takes longer for a signal than the timer leaves";
  static const Loop kInner({snapshot("inner"), count("inner")});
  const Loop outer({snapshot("outer")});
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { kInner.run(1); };
  action.sa_flags = SA_NODEFER | SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  {
    const Session session(path);
    set_timer(40);
    in_threads(4, [&] { outer.run(kHits); });
    set_timer(0);
  }
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices(trace, "outer").size(), 4 * kHits);
  EXPECT_GT(trace.counts.at("inner"), 10);
  EXPECT_EQ(indices(trace, "inner").size(), trace.counts.at("inner"));
}

TEST_F(Storm, JumpsOutOfProbesDoNotGrowARing) {
  const Loop loop({snapshot("hit", 200)});
  signal(SIGALRM, [](int /*signal*/) { siglongjmp(stepper.way_out, 1); });
  {
    const Session session(path, {.ring_bytes = 256 << 10});
    static volatile int jumps;
    if (sigsetjmp(stepper.way_out, 1) == 0) set_timer(200);
    if (jumps = jumps + 1; jumps < 2000) loop.run(UINT32_MAX);
    set_timer(0);
    EXPECT_LT(file_size(path), 4 << 20);
  }
  EXPECT_EQ(problems(load_trace(path).health), Lines{});
}

}  // namespace
}  // namespace jitprobe::test
