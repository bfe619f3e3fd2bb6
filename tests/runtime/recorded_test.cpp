// Real probes under `jitprobe record`.
#include <csignal>
#include <cstring>

#include "tests/runtime/runtime_test.h"
#include "tests/support/command.h"

namespace jitprobe::test {
namespace {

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
      "ulimit -f 2048; $0 hit 200000; "
      "timeout 20 sh -c 'until grep -q \"trace can.t grow.*ulimit -f\" err; do sleep 0.02; done'";
  const CommandResult result = run_command({"sh", "-c", R"("$0" record -- sh -c "$2" "$1" 2>err)",
                                            JITPROBE_COMMAND, PROBED_PROGRAM, script},
                                           dir.path());
  EXPECT_EQ(result.status, 0);
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(trace.events.size() + trace.health[Stat::dropped_events], 200'000);
  EXPECT_NE(read_bytes(dir / "err").find("for lack of room"), std::string::npos);
}

}  // namespace
}  // namespace jitprobe::test
