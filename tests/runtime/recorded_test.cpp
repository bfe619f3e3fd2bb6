// Real probes under `jitprobe record`.
#include <gmock/gmock.h>

#include <csignal>
#include <cstring>

#include "tests/runtime/runtime_test.h"
#include "tests/support/command.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Recorded : public RuntimeTest {
 protected:
  /// In `script`, $0 is the probed program.
  CommandResult record(const std::string& script) const {
    return run_command({JITPROBE_COMMAND, "record", "--", "sh", "-c", script, PROBED_PROGRAM},
                       dir.path());
  }
};

TEST_F(Recorded, HoldsProgramsThatRunAtOnce) {
  EXPECT_EQ(record("for i in 1 2 3 4 5 6; do $0 hit 10000 & done; wait").status, 0);
  const LoadedTrace trace = load_sound_trace();
  const auto threads = indices_by_thread(trace);
  EXPECT_EQ(threads.size(), 6);
  for (const auto& [tid, seen] : threads) EXPECT_EQ(seen, sequence(10'000));
  EXPECT_EQ(trace.counts.at("hits"), 60'000);
  EXPECT_EQ(status(path).permissions(), std::filesystem::perms{0600});
}

TEST_F(Recorded, FollowsExec) {
  EXPECT_EQ(record("$0 hit 2 exec $0 hit 3").status, 0);
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices_by_thread(trace).begin()->second, (Indices{0, 1, 0, 1, 2}));
  EXPECT_EQ(trace.counts.at("hits"), 5);
}

TEST_F(Recorded, SaysThatASessionTookEventsOver) {
  const CommandResult result = record("$0 hit 2 session own.jpt hit 3 end hit 1");
  EXPECT_NE(result.err.find("recorded into a Session of its own"), std::string::npos);
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(indices(trace, "hit"), (Indices{0, 1, 5}));
  EXPECT_EQ(trace.counts.at("hits"), 3);
  EXPECT_EQ(indices(load_trace(dir / "own.jpt"), "hit"), sequence(3, 2));
}

TEST_F(Recorded, SaysWhatKilledTheProgramAndPrintsItsLastEvents) {
  for (const auto& [step, signal] :
       {std::pair{"fault", SIGSEGV}, {"abort", SIGABRT}, {"kill", SIGKILL}}) {
    const CommandResult result = record(std::string("exec $0 hit 7778 ") + step);
    EXPECT_NE(result.err.find(strsignal(signal)), std::string::npos) << result.err;
    EXPECT_NE(result.err.find("7777", result.err.find("its last events")), std::string::npos)
        << result.err;
    const LoadedTrace trace = load_trace(path);
    EXPECT_EQ(indices(trace, "hit"), sequence(7778));
    EXPECT_EQ(trace.counts.at("hits"), 7778);
  }
}

TEST_F(Recorded, NeedsNoOrderlyExit) {
  EXPECT_EQ(record("exec $0 hit 5000 _exit").status, 3);
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices(trace, "hit"), sequence(5000));
  EXPECT_EQ(trace.counts.at("hits"), 5000);
}

TEST_F(Recorded, WarnsOfLossWhileTheProgramStillRuns) {
  const std::string script =
      "$0 hit 2000000; "
      "timeout 20 sh -c 'until grep -q \"trace can.t grow.*ulimit -f\" err; do sleep 0.02; done'";
  const CommandResult result =
      run_command({"sh", "-c", R"(ulimit -f 2048; "$0" record -- sh -c "$2" "$1" 2>err)",
                   JITPROBE_COMMAND, PROBED_PROGRAM, script},
                  dir.path());
  EXPECT_EQ(result.status, 0);
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(trace.events.size() + trace.health[Stat::dropped_events], 2'000'000);
  EXPECT_NE(read_bytes(dir / "err").find("for lack of room"), std::string::npos);
}

TEST_F(Recorded, KeepsEveryEventThoughTheRecorderIsKilled) {
  for (const std::string last_step : {"", "kill"}) {
    const std::string script = "$0 hit 300000 run \"kill -9 $PPID\" hit 300000 " + last_step;
    // The pipe is open until the program has ended too.
    run_command({"sh", "-c", R"("$0" record -- sh -c "$2" "$1" | cat)", JITPROBE_COMMAND,
                 PROBED_PROGRAM, script},
                dir.path());
    const LoadedTrace trace = load_trace(path);
    EXPECT_EQ(trace.health.ending, format::Ending::unfinished);
    EXPECT_EQ(problems(trace.health), Lines{});
    EXPECT_EQ(indices(trace, "hit"), sequence(600'000));
    EXPECT_EQ(trace.counts.at("hits"), 600'000);
  }
}

TEST_F(Recorded, KeepsTheOrderWheneverBothAreKilled) {
  for (const std::string options : {"", "--ring 256K"}) {
    for (int delay = 1; delay <= 4; ++delay) {
      const std::string script = "$0 hit 1 run '(sleep 0.00" + std::to_string(2 * delay) +
                                 "; kill -9 0) &' hit 100000000000";
      run_command({"sh", "-c", "exec \"$0\" record " + options + R"( -- sh -c "$2" "$1")",
                   JITPROBE_COMMAND, PROBED_PROGRAM, script},
                  dir.path());
      const LoadedTrace trace = load_trace(path);
      EXPECT_EQ(problems(trace.health), Lines{});
      const uint64_t first = trace.health[Stat::overwritten_events];
      ASSERT_EQ(indices(trace, "hit"), sequence(trace.events.size(), first));
      EXPECT_LE(first + trace.events.size() - trace.counts.at("hits"), 1);
    }
  }
}

TEST_F(Recorded, SurvivesAnEmptiedTraceAndSaysSo) {
  const CommandResult result = record("$0 hit 1000 run '> trace.jpt' hit 500000");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("the trace was emptied"));
  EXPECT_THAT(load_trace(path).warnings, ElementsAre(HasSubstr("the trace was emptied")));
}

TEST_F(Recorded, SaysThatAChildWithAClearedEnvironmentIsMissing) {
  EXPECT_EQ(record("env -u JITPROBE_TRACE $0 hit 5").status, 0);
  EXPECT_THAT(load_trace(path).warnings,
              ElementsAre(HasSubstr("its environment lacks JITPROBE_TRACE")));
}

TEST_F(Recorded, SaysThatAChildOfAnotherUserIsMissing) {
  const std::string as_nobody = "setpriv --reuid=65534 ";
  if (run_command({"sh", "-c", as_nobody + "sh -c $0", PROBED_PROGRAM}).status != 0) {
    GTEST_SKIP() << "can't run the program as another user";
  }
  EXPECT_EQ(record(as_nobody + "sh -c \"$0 hit 5\"").status, 0);
  EXPECT_THAT(load_trace(path).warnings, ElementsAre(HasSubstr("it may not open the trace")));
}

TEST_F(Recorded, SaysThatADaemonStillRecordsUntilItHasEnded) {
  const CommandResult result = record(
      "mkfifo ready go; $0 hit 1 run 'echo >ready; cat go' hit 99999 >/dev/null 2>&1 & cat ready");
  EXPECT_THAT(result.err, HasSubstr("outlived the recorder"));
  EXPECT_THAT(load_trace(path).warnings, ElementsAre(HasSubstr("outlived the recorder")));
  run_command({"sh", "-c", "echo >go; flock trace.jpt true"}, dir.path());
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(100'000));
}

TEST_F(Recorded, RefusesAFileThatAnotherRecordingWrites) {
  const CommandResult result =
      record("$0 hit 1; " JITPROBE_COMMAND " record -- $0 hit 7; $0 hit 2");
  EXPECT_THAT(result.err, HasSubstr("another recording is writing it"));
  EXPECT_EQ(indices(load_sound_trace(), "hit"), (Indices{0, 0, 1}));
}

TEST_F(Recorded, HasTrueTimesOfAChildInATimeNamespace) {
  const std::string shifted = "unshare --fork --time --monotonic 100000 ";
  if (run_command({"sh", "-c", shifted + "true"}).status != 0) GTEST_SKIP() << "may not make one";
  for (const std::string clock : {"counter", "monotonic"}) {
    run_command({"env", "JITPROBE_CLOCK=" + clock, JITPROBE_COMMAND, "record", "--", "sh", "-c",
                 "$0 hit 1; " + shifted + "$0 hit 1; $0 hit 1", PROBED_PROGRAM},
                dir.path());
    const LoadedTrace trace = load_sound_trace();
    ASSERT_EQ(trace.events.size(), 3);
    EXPECT_LT(trace.events[2].time - trace.events[0].time, 100'000'000'000) << clock;
  }
}

TEST_F(Recorded, HoldsAChainOfForksAlsoWhenItIsCompressed) {
  EXPECT_EQ(record("$0 chain 200").status, 0);
  EXPECT_EQ(run_command({"gzip", "trace.jpt"}, dir.path()).status, 0);
  path += ".gz";
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices(trace, "hit"), sequence(200));
  EXPECT_EQ(trace.counts.at("hits"), 200);
}

}  // namespace
}  // namespace jitprobe::test
