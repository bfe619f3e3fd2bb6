#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "tests/cli/cli_test.h"
#include "tests/support/perfetto.h"
#include "tests/support/trace_builder.h"
#include "trace/export/exporter.h"

namespace jitprobe::test {
namespace {

/// In microseconds, because Perfetto reads times as doubles, and may be a nanosecond off.
constexpr const char* kEverything = R"(
  select printf('%s %d+%d %s', kind, (ts + 500) / 1000, iif(dur < 0, -1, (dur + 500) / 1000), what)
  as line from (
    select 'slice' kind, ts, dur, name || ' ' || depth what from slice where category is not 'irq'
    union all select 'counter', ts, 0, printf('%g', value) from counter
    union all select 'sched', ts, dur, printf('%d %d %s %d', cpu, tid, end_state, priority)
      from sched join thread using (utid) where tid != 0
    union all select 'state', ts, dur, printf('%d %s on %d by %d', tid, state, ifnull(cpu, -1),
        (select tid from thread where utid = waker_utid))
      from thread_state join thread using (utid) where tid != 0)
  order by line)";

class SystraceCommand : public CliTest {
 protected:
  void expect_as_perfetto(const std::string& file) const {
    const CommandResult ours = jitprobe({"query", file, kEverything, "--format", "csv"});
    ASSERT_EQ(ours.status, 0) << ours.err;
    std::string rows = ours.out.substr(ours.out.find('\n') + 1);
    std::string theirs = perfetto_query(dir / file, kEverything);
    for (std::string* text : {&rows, &theirs}) {
      std::erase_if(*text, [](char c) { return c == '"' || c == '\r'; });
    }
    EXPECT_GT(rows.size(), 0);
    write_bytes(dir / "ours", rows);
    write_bytes(dir / "theirs", theirs);
    EXPECT_EQ(shell("diff ours theirs | head -20").out, "") << file;
  }
};

class SystraceSamples : public SystraceCommand {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(JITPROBE_SAMPLES)) GTEST_SKIP() << "there are no samples";
    std::filesystem::create_directory_symlink(JITPROBE_SAMPLES, dir / "samples");
  }
};

/// Six threads on two CPUs, with wakeups of threads in any state.
std::string random_schedule() {
  std::mt19937 random(6);
  std::array<uint64_t, 2> running{};
  std::string text = "# tracer: nop\n";
  for (int time = 1; time < 2000; ++time) {
    const size_t cpu = random() % 2;
    const uint64_t other = random() % 7;
    const std::string start =
        fmt::format("t{0}-{0} ({0}) [{1:03}] .... 1.{2:06}: ", running[cpu], cpu, time);
    if (other != 0 && random() % 2 == 0) {
      text += start + fmt::format("sched_waking: comm=t{0} pid={0} prio=1 target_cpu=000\n", other);
    } else if (other != running[0] && other != running[1]) {
      constexpr std::array kStates = {"R", "R+", "S", "D", "I"};
      text += start + fmt::format(
                          "sched_switch: prev_comm=t{0} prev_pid={0} prev_prio=120 prev_state={1} "
                          "==> next_comm=t{2} next_pid={2} next_prio=120\n",
                          running[cpu], kStates[random() % kStates.size()], other);
      running[cpu] = other;
    }
  }
  return text;
}

TEST_F(SystraceCommand, SchedulesAsPerfettoDoes) {
  if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
  write_bytes(dir / "random.txt", random_schedule());
  expect_as_perfetto("random.txt");
}

TEST_F(SystraceCommand, APipeGetsWhatAFileGets) {
  write_bytes(dir / "in.txt", random_schedule());
  ASSERT_EQ(jitprobe({"convert", "in.txt", "-o", "out.systrace"}).status, 0);
  const std::string file = read_bytes(dir / "out.systrace");
  const auto events = std::ranges::count(random_schedule(), '\n') - 1;
  EXPECT_NE(file.find(fmt::format("written: {0}/{0}   #P:2", events)), std::string::npos);
  EXPECT_TRUE(shell("cat in.txt | $0 convert - --to systrace -o - | cat").out == file);
}

TEST_F(SystraceCommand, OurProbesBecomeMarkersThatPerfettoReads) {
  if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
  TraceBuilder builder;
  builder.define({{.id = 1, .kind = ProbeKind::begin, .name = "g|c"},
                  {.id = 2, .kind = ProbeKind::end},
                  {.id = 3, .kind = ProbeKind::mark, .name = "START_A", .mark_id = 3},
                  {.id = 4, .kind = ProbeKind::mark, .name = "STOP_A", .mark_id = 4},
                  {.id = 5, .kind = ProbeKind::mark, .name = "tick", .mark_id = 5}});
  builder.events(101, 2000).hit(1, 2000).hit(3, 3000).hit(2, 4000).hit(4, 6000).hit(5, 7000);
  write_bytes(dir / "a.jpt", builder.bytes());
  ASSERT_EQ(jitprobe({"convert", "a.jpt", "-o", "a.systrace"}).status, 0);
  EXPECT_EQ(
      perfetto_query(dir / "a.systrace", "select name, (dur + 500) / 1000 from slice order by ts"),
      "\"g\\x7cc\",2\n\"A\",3\n\"tick\",0\n");
}

TEST_F(SystraceSamples, HaveTheirCounts) {
  const auto counts = [&](const std::string& name) {
    return shell(fmt::format("$0 convert samples/{0} --to systrace -o - | grep -vc '^#'; "
                             "$0 query samples/{0} --format csv "
                             "\"select count(*), ifnull(sum(max(dur, 0)), 0), (select count(*) "
                             "from sched), (select count(*) from counter) from slice "
                             "where category is not 'irq'\" | tail -1 | tr -d '\\r'",
                             name))
        .out;
  };
  EXPECT_EQ(counts("rawtrace/linux_small.expected.txt"), "2647\n262,808160000,893,120\n");
  EXPECT_EQ(counts("systrace/android_systrace.txt"), "91\n0,0,58,0\n");
  EXPECT_EQ(counts("systrace/ut_bytrace_input_full.txt"), "63\n2,54000,16,1\n");
  EXPECT_EQ(counts("systrace/compressed_atrace_data.txt"), "1042\n480,737205000,0,88\n");
}

TEST_F(SystraceSamples, TheKernelsTextComesBackAsItWas) {
  const std::string sample = "samples/rawtrace/linux_small.expected.txt";
  const std::string text = jitprobe({"convert", sample, "--to", "systrace", "-o", "-"}).out;
  const std::string original = read_bytes(dir / sample);
  EXPECT_TRUE(text.substr(trace::kSystraceHeaderSize) == original.substr(original.find("\n ") + 1));
}

TEST_F(SystraceSamples, AgreeWithPerfetto) {
  if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
  // Perfetto reads a new task's wakeup only from its own format.
  shell("grep -v '_newtask:\\|_wakeup_new:' samples/rawtrace/linux_small.expected.txt > linux.txt");
  expect_as_perfetto("linux.txt");
  expect_as_perfetto("samples/systrace/compressed_atrace_data.txt");
}

}  // namespace
}  // namespace jitprobe::test
