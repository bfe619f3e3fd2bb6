#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "tests/cli/cli_test.h"
#include "tests/support/without_perf_events.h"
#include "trace/import/jpt/parser.h"
#include "trace/io/read_file.h"

namespace jitprobe::test {
namespace {

using testing::HasSubstr;
using trace::Stat;

/// Checks the order, and that a thread has hits only while it is on a CPU.
struct Timeline : trace::Sink {
  struct Counts {
    long blocked = 0;
    long preempted = 0;
    bool operator==(const Counts&) const = default;
  };

  void pass(int64_t time) { out_of_order += time < std::exchange(now, time) ? 1 : 0; }

  void on_hits(std::span<const trace::Hit> batch) override {
    for (const trace::Hit& hit : batch) {
      pass(hit.time);
      ++hits;
      const auto known = running.find(hit.thread);
      hits_off_cpu += known == running.end() || !known->second ? 1 : 0;
    }
  }

  void on_switch(const trace::ContextSwitch& change) override {
    pass(change.time);
    if (change.in != nullptr) running[change.in] = true;
    if (change.out == nullptr) return;
    running[change.out] = false;
    by_tid[change.out->tid].blocked += change.out_state == "S" ? 1 : 0;
    by_tid[change.out->tid].preempted += change.out_state == "R+" ? 1 : 0;
  }

  int64_t now = 0;
  long hits = 0;
  long hits_off_cpu = 0;
  long out_of_order = 0;
  std::map<const trace::Thread*, bool> running;
  std::map<uint64_t, Counts> by_tid;
};

class RecordSched : public CliTest {
 protected:
  void SetUp() override {
    const CommandResult trial = jitprobe({"record", "--sched", "-o", "trial.jpt", "--", "true"});
    if (trial.err.find("perf_event_open") != std::string::npos) GTEST_SKIP() << trial.err;
  }

  /// Reads the trace both ways, which must agree.
  trace::Health read(Timeline& timeline) const {
    const trace::Health health = trace::read_file(dir.path() / "trace.jpt", timeline);
    std::ostringstream bytes;
    bytes << std::ifstream(dir.path() / "trace.jpt").rdbuf();
    Timeline streamed;
    trace::jpt::Parser parser(streamed);
    parser.parse(std::as_bytes(std::span(bytes.view())));
    EXPECT_EQ(parser.finish().stats, health.stats);
    EXPECT_EQ(streamed.by_tid, timeline.by_tid);
    EXPECT_EQ(streamed.hits_off_cpu, timeline.hits_off_cpu);
    EXPECT_EQ(streamed.out_of_order + timeline.out_of_order, 0);
    return health;
  }

  void expect_the_kernels_counts(const CommandResult& run) const {
    ASSERT_EQ(run.status, 0) << run.err;
    Timeline timeline;
    EXPECT_THAT(trace::warnings(read(timeline)), testing::IsEmpty());
    EXPECT_EQ(timeline.hits, 4006);
    EXPECT_EQ(timeline.hits_off_cpu, 0);
    std::istringstream lines(run.out);
    int threads = 0;
    for (long tid = 0, blocked = 0, preempted = 0; lines >> tid >> blocked >> preempted;
         ++threads) {
      // A thread also switches before its program is executed, and after it has printed:
      // on a busy machine, many times.
      const Timeline::Counts& counts = timeline.by_tid[tid];
      EXPECT_GE(counts.blocked + counts.preempted, blocked + preempted - 10);
      EXPECT_LE(counts.blocked + counts.preempted, blocked + preempted + 50);
      EXPECT_GE(counts.blocked + counts.preempted, 20);
      // A thread that is woken on its way to sleep counts as either.
      EXPECT_NEAR(counts.blocked, blocked, 10 + (blocked / 10.0));
    }
    EXPECT_EQ(threads, 5);
  }
};

TEST_F(RecordSched, AgreesWithGetrusage) {
  expect_the_kernels_counts(jitprobe({"record", "--sched", "--", WORKLOAD, "2000"}));
}

TEST_F(RecordSched, NeedsNoPrivileges) {
  if (getuid() != 0) GTEST_SKIP() << "the other tests already run without privileges";
  // The build folder may be closed to other users.
  expect_the_kernels_counts(shell("mkdir bin && cp \"$0\" " WORKLOAD " bin && cp -r " LIBRARY_DIR
                                  " lib && "
                                  "chmod -R a+rwX . && LD_LIBRARY_PATH=$PWD/lib "
                                  "setpriv --reuid 65534 --regid 65534 --clear-groups "
                                  "bin/jitprobe record --sched -- bin/sched_workload 2000"));
}

TEST_F(RecordSched, ARingKeepsTheLatestAndCountsTheRest) {
  ASSERT_EQ(jitprobe({"record", "--sched", "--ring", "256K", "--", WORKLOAD, "8000"}).status, 0);
  Timeline timeline;
  const trace::Health health = read(timeline);
  EXPECT_GT(health[Stat::overwritten_switches], 0U);
  EXPECT_EQ(health.events + health[Stat::overwritten_events], 16006U);
  EXPECT_EQ(health[Stat::damaged_chunks], 0U);
  EXPECT_FALSE(timeline.by_tid.empty());
}

TEST_F(RecordSched, CountsWhatAStalledRecorderLoses) {
  const CommandResult run =
      jitprobe({"record", "--sched", "--", "sh", "-c",
                "kill -STOP $PPID; \"$0\" 30000; kill -CONT $PPID", WORKLOAD});
  EXPECT_THAT(run.err, HasSubstr("of context switches, so CPU times are not exact"));
  Timeline timeline;
  EXPECT_GT(read(timeline)[Stat::lost_switches], 0U);
  EXPECT_EQ(timeline.hits, 60006);
}

TEST_F(CliTest, WhereSwitchesAreForbiddenRecordsTheRest) {
  CommandResult run;
  without_perf_events([&] { run = jitprobe({"record", "--sched", "--", WORKLOAD, "1"}); });
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("can't record context switches: perf_event_open: Operation not"));
  EXPECT_THAT(run.err, HasSubstr("recorded 8 events"));
}

}  // namespace
}  // namespace jitprobe::test
