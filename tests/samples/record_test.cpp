// `record --sample`, on a program of our own.
#include <unistd.h>

#include "tests/samples/sampled_test.h"
#include "tests/support/without_perf_events.h"

namespace jitprobe::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST_F(Sampled, NativeCodeHasItsNamesCallersAndLines) {
  EXPECT_THAT(record({PLANTED, "native"}).err,
              ContainsRegex("recorded [0-9,]+ samples in trace.jpt"));
  expect_split("planted::@()");
  EXPECT_THAT(report(),
              AllOf(ContainsRegex("planted::sixty +planted\n +from planted::all_three \\(100%\\)"),
                    ContainsRegex("planted.cpp:[0-9]+"), HasSubstr("the hot loop"),
                    HasSubstr("generated code 0%")));
  // It has no frame pointers.
  EXPECT_THAT(report({"--folded"}), ContainsRegex("_start;.*main;.*planted::rounds[^;]*;planted::"
                                                  "all_three\\(\\);planted::ten\\(\\) [0-9]+\n"));
}

TEST_F(Sampled, TimeIsTheKernelsUserTime) {
  const CommandResult run = record({"bash", "-c", "TIMEFORMAT=%U; time " PLANTED " native"});
  const double seconds = std::stod(run.err);
  EXPECT_NEAR(number("select sum(period) / 1e9 from perf_sample"), seconds, seconds / 4);
}

TEST_F(Sampled, CoversThreadsAndChildren) {
  record({"sh", "-c", PLANTED " family; true"});
  EXPECT_EQ(rows(R"(
      select count(distinct utid) || ' ' || count(distinct upid) || ' ' || min(thread.name)
      from perf_sample join thread using (utid)
      join stack_profile_callsite c on c.id = callsite_id
      join stack_profile_frame f on f.id = frame_id
      where f.name in ('planted::sixty()', 'planted::thirty()', 'planted::ten()'))"),
            "3 2 planted\n");
}

TEST_F(Sampled, SaysWhenStacksAreCut) {
  record({PLANTED, "deep"});
  EXPECT_THAT(report(), HasSubstr("stacks lacked the outermost frames"));
  EXPECT_GT(number("select max(depth) from stack_profile_callsite"), 126);
}

TEST_F(Sampled, RegisteredCodeKeepsItsNameWhenItsAddressIsUsedAgain) {
  record({PLANTED, "registered"});
  // They run one after the other, so only the slices know how long each took.
  for (const std::string name : {"sixty", "ten", "ROI"}) {
    const std::string text = report({"--within", name, "--top", "1"});
    const std::string function = name == "ROI" ? "thirty" : name;
    EXPECT_THAT(text,
                ContainsRegex("Functions.*\n[^\n]*(100|>99|9[5-9])%[^\n]*%  " + function + "\n"));
    EXPECT_THAT(report({"--within", name, "--folded"}),
                Not(HasSubstr(name == "ten" ? ";sixty " : ";ten ")));
  }
  EXPECT_THAT(report({"--code", "ten"}), AllOf(HasSubstr("● begin ten"), HasSubstr("rsi = 42")));
  EXPECT_EQ(number("select count(distinct utid) from (select utid from perf_sample union select "
                   "utid from probe_hit)"),
            1);
  EXPECT_THAT(jitprobe({"report", "trace.jpt", "--within", "gc"}).err,
              HasSubstr("no slice or region is named 'gc'"));
}

TEST_F(Sampled, ProbesHaveAShareOfTheirOwn) {
  record({PLANTED, "probed"});
  EXPECT_GT(number("select avg(kind = 'probe') from perf_sample"), 0.5);
  EXPECT_THAT(report(), ContainsRegex("probes [0-9>]+%.*probe:snapshot"));
}

TEST_F(Sampled, AMapIsRightWhenAnAddressIsUsedAgain) {
  const CommandResult run = record({PLANTED, "mapped"});
  EXPECT_THAT(run.err, HasSubstr("ignored 3 sources of names"));
  EXPECT_EQ(rows(R"(
      select group_concat(name, ' ') from (
        select name from function_total where kind = 'generated' order by self_dur desc))"),
            "sixty thirty ten\n");
  EXPECT_THAT(report({"--code", "thirty"}), HasSubstr("mov rcx, 0xe30d0"));
}

TEST_F(Sampled, AnotherUsersMapIsNotUsed) {
  if (getuid() != 0) GTEST_SKIP() << "only root can give a file away";
  EXPECT_THAT(record({PLANTED, "foreign"}).err, HasSubstr("ignored 1 source of names"));
  EXPECT_THAT(report(), AllOf(HasSubstr("unnamed code at 0x"), Not(HasSubstr("sixty"))));
}

TEST_F(Sampled, UnnamedCodeHasItsLoopAndItsValues) {
  record({PLANTED, "unnamed"});
  EXPECT_THAT(report(), AllOf(ContainsRegex("unnamed code at 0x[0-9a-f]+\n +from planted::rounds"),
                              HasSubstr("┌ imul rax, rsi"), HasSubstr("└ jne +0x"),
                              ContainsRegex("│ imul rax, rsi [^┌│└]*│?[^┌│└]*rsi = 42"),
                              ContainsRegex("│ add al, dl .*dl = 7")));
}

TEST_F(Sampled, AJitdumpIsRightWhenAnAddressIsUsedAgain) {
  // Without the trace's variable, the program's own registry stays out of it.
  record({"env", "-u", "JITPROBE_TRACE", "TMPDIR=" + dir.path().string(),
          "JITPROBE_ANNOUNCE=jitdump", PLANTED, "registered"});
  EXPECT_EQ(rows(R"(
      select group_concat(name, ' ') from (
        select name from function_total where kind = 'generated' order by self_dur desc))"),
            "sixty thirty ten\n");
}

TEST_F(Sampled, ARunningProcess) {
  const CommandResult run = shell(PLANTED
                                  " server & until [ -e ready ]; do sleep 0.01; done; "
                                  "(until [ -e trace.jpt ]; do sleep 0.01; done; touch go) & "
                                  "\"$0\" record --sample --pid $(pgrep -g 0 -x planted)");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(report(), AllOf(HasSubstr("planted::sixty"), HasSubstr("planted::thirty"),
                              Not(HasSubstr("Warning"))));
  // No thread is sampled twice.
  EXPECT_LT(
      number("select max(share) from (select 1.0 * sum(period) / (max(ts) - min(ts)) as share "
             "from perf_sample group by utid having count(*) > 50)"),
      1.1);
}

TEST_F(Sampled, CtrlCEndsTheSamplingAndNotTheProcess) {
  const CommandResult run =
      shell(PLANTED
            " server & server=$!; until [ -e ready ]; do sleep 0.01; done; "
            "\"$0\" record --sample --pid $server & until [ -e trace.jpt ]; do sleep 0.01; done; "
            "sleep 0.2; kill -TERM $!; wait $! && kill $server");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(report(), AllOf(HasSubstr("planted::thirty"), Not(HasSubstr("Warning"))));
}

TEST_F(Sampled, NeedsNoPrivileges) {
  if (getuid() != 0) GTEST_SKIP() << "the other tests already run without privileges";
  const CommandResult run =
      shell("mkdir bin && cp \"$0\" " PLANTED " bin && cp -r " BUILD_DIR
            "/lib . && chmod -R a+rwX . && "
            "LD_LIBRARY_PATH=$PWD/lib setpriv --reuid 65534 --regid 65534 --clear-groups "
            "bin/jitprobe record --sample --sched -- bin/planted unnamed");
  EXPECT_THAT(run.err, Not(HasSubstr("warning")));
  EXPECT_THAT(report(), HasSubstr("rsi = 42"));
}

TEST_F(Sampled, CountsWhatAStalledRecorderLoses) {
  const CommandResult run =
      record({"sh", "-c", "kill -STOP $PPID; " PLANTED " native; kill -CONT $PPID"});
  EXPECT_THAT(run.err, ContainsRegex("lost [0-9,]+ samples"));
  EXPECT_GT(number("select value from stats where name = 'lost_samples'"), 500);
}

TEST_F(Sampled, ARingKeepsTheLatestWithTheirNames) {
  ASSERT_EQ(jitprobe({"record", "--sample=10000", "--ring", "64K", "--", PLANTED, "native"}).status,
            0);
  EXPECT_LT(file_size(dir / "trace.jpt"), 128U << 10);
  EXPECT_EQ(rows("select name from stats where value > 0 and severity != 'info' and name != "
                 "'lost_samples'"),
            "overwritten_samples\n");
  EXPECT_THAT(report(), AllOf(HasSubstr("planted::sixty"), HasSubstr("the hot loop")));
}

TEST_F(Sampled, TheTraceStandsAlone) {
  ASSERT_EQ(shell("cp " PLANTED " mine && LD_LIBRARY_PATH=" BUILD_DIR
                  "/lib \"$0\" record --sample -- ./mine native && rm mine")
                .status,
            0);
  EXPECT_THAT(report(), AllOf(HasSubstr("planted::sixty"), HasSubstr("imul")));
}

TEST_F(CliTest, WrongUsesOfSamplingAreExplained) {
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"--sample 500 -- true", "--sample=500"},
           {"--sample=0 -- true", "--sample"},
           {"--sample=fast -- true", "--sample"},
           {"--sample=20000 -- true", "at most 10000"},
           {"--pid 1", "give --pid with --sample"},
           {"--sample --pid 1 -- true", "not both"},
           {"--sample --pid 99999999", "there is no process 99999999"}}) {
    const CommandResult run = shell("\"$0\" record " + arguments);
    EXPECT_NE(run.status, 0) << arguments;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  EXPECT_THAT(dir.file_names(), testing::IsEmpty());
  EXPECT_THAT(jitprobe({"record", "--", "true"}).err, HasSubstr("add --sample"));
}

TEST_F(CliTest, WhereSamplingIsForbiddenNothingRuns) {
  CommandResult run;
  without_perf_events([&] { run = jitprobe({"record", "--sample", "--", "touch", "ran"}); });
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, ContainsRegex("can't take samples: .*(PERFMON|perf_event_paranoid=2)"));
  EXPECT_THAT(dir.file_names(), testing::IsEmpty());
}

}  // namespace
}  // namespace jitprobe::test
