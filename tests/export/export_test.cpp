#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "tests/cli/cli_test.h"
#include "tests/support/perfetto.h"
#include "tests/support/trace_builder.h"
#include "trace/export/exporter.h"

namespace jitprobe::test {
namespace {

using namespace trace;

/// A line for each slice, counter value, turn on a CPU, wakeup, flow and complaint.
constexpr const char* kEverything = R"(
  select line from (
    select 1 k, s.ts, printf('%d+%d %s @%s:%s', s.ts, s.dur, s.name,
        ifnull((select name from thread where utid = t.utid and s.category is not 'region'), '-'),
        ifnull((select group_concat(x, '') from (
          select ' ' || substr(key, instr(key, '.') + 1) || '=' || display_value x from args
          where arg_set_id = s.arg_set_id and (key glob 'debug.*' or key glob 'args.*')
          order by key)), '')) line
      from slice s left join thread_track t on t.id = s.track_id
    union all select 2, ts, printf('%d %s = %g', ts, replace(name, ' value', ''), value)
      from counter c join counter_track t on t.id = track_id
    union all select 3, ts, printf('%d+%d %s on %d, then %s', ts, dur, name, cpu, end_state)
      from sched join thread using (utid) where tid != 0
    union all select 4, ts, printf('%d woken', ts)
      from thread_state where state = 'R' and waker_utid not null
    union all select 5, 0, printf('flow %s to %s', a.name, b.name)
      from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
    union all select 6, 0, 'complaint ' || name from stats where severity != 'info' and value > 0)
  order by k, ts, line)";

SiteDefinition site_of(uint32_t id, ProbeKind kind, std::string name) {
  return {.id = id, .kind = kind, .name = std::move(name), .mark_id = id};
}

/// From 2000 to 9000 ns.
std::string probed_trace() {
  SiteDefinition begin = rax_site(1, "gc");
  begin.kind = ProbeKind::begin;
  TraceBuilder builder;
  builder.define({begin, site_of(2, ProbeKind::end, ""), rax_site(3, "a\\b\xff"),
                  site_of(4, ProbeKind::mark, "START_A"), site_of(5, ProbeKind::mark, "START_B"),
                  site_of(6, ProbeKind::mark, "STOP_A"), site_of(7, ProbeKind::mark, "STOP_B"),
                  site_of(8, ProbeKind::mark, ""), site_of(9, ProbeKind::count, "turn")});
  BuiltChunk& events = builder.events(101, 2000);
  events.hit(1, 2000, {7}).hit(3, 2500, {INT64_MAX}).hit(4, 3000).hit(5, 4000).hit(2, 5000);
  events.hit(6, 6000).hit(7, 7000).hit(8, 7500).hit(2, 8000).hit(99, 8500).hit(1, 9000, {8});
  builder.counters(0, {5});
  return builder.bytes();
}

class Convert : public CliTest {
 protected:
  void SetUp() override { write_bytes(dir / "in.jpt", probed_trace()); }
};

class InPerfetto : public Convert, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
    Convert::SetUp();
  }

  std::string loaded() const {
    std::string rows = perfetto_query(dir / output, kEverything);
    std::erase(rows, '"');
    return "\n" + rows;
  }

  std::string output = "out." + GetParam();
};

TEST_P(InPerfetto, HitsKeepTheirTimesAndValues) {
  const CommandResult result = jitprobe({"convert", "in.jpt", "-o", output});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_NE(result.err.find("lost 1 event"), std::string::npos);
  EXPECT_EQ(loaded(), R"(
2000+3000 gc @thread: rax=7
2500+0 a\b\xff @thread: rax=9223372036854775807
3000+3000 A @-:
4000+3000 B @-:
7500+0 mark 0x8 @thread: mark_id=8
8000+0 end without a begin @thread:
9000+-1 gc @thread: rax=8
9000+0 lost 1 event whose probe is not defined in the trace @-:
9000 turn (total hits) = 5
)");
}

TEST_P(InPerfetto, TracksAndSchedulingAreCutToAWindow) {
  std::string bytes;
  const auto sink =
      make_exporter(GetParam() == "json" ? ExportFormat::json : ExportFormat::perfetto,
                    [&](std::string_view piece) { bytes += piece; }, {2000, 9000});
  const Process process{0, uint64_t{1} << 40, "p"};
  Thread large{0, &process, (uint64_t{1} << 40) + 7};
  const Thread small{1, &process, 7, "small"};
  const Track first{0, false, &process, &large};
  const Track second{1, false, &process, &small};
  const Track async{2, false, &process, nullptr, {}, "async"};
  const Track heap{3, true, &process, nullptr, {}, "heap"};
  sink->on_start({});
  sink->on_process(process);
  sink->on_thread(large);
  sink->on_thread(small);
  for (const Track* track : {&first, &second, &async, &heap}) sink->on_track(*track);

  const std::string long_text(300, 'x');
  const std::vector<Argument> arguments = {{"args.d", 1.5}, {"args.s", long_text}};
  const Flow start{1, false};
  const Flow end{1, true};
  sink->on_track_event({500, Phase::instant, &first, "early"});
  sink->on_track_event({1000, Phase::begin, &second, "outer", "c", arguments});
  sink->on_counter(1000, heap, 2.5);
  sink->on_switch({1000, 1, nullptr, &small, "R"});
  sink->on_switch({3000, 1, &small, nullptr, "I"});
  sink->on_track_event({3000, Phase::instant, &second, "send", "c", {}, {&start, 1}});
  sink->on_wakeup({3500, 1, &small, nullptr});
  sink->on_track_event({4000, Phase::begin, &first, "receive", "c", {}, {&end, 1}});
  sink->on_track_event({5000, Phase::end, &first});
  sink->on_track_event({5000, Phase::begin, &async, "load"});
  sink->on_switch({6000, 1, nullptr, &small, "R"});
  sink->on_track_event({7000, Phase::end, &async});
  sink->on_counter(7000, heap, 4);
  sink->on_track_event({9500, Phase::instant, &first, "late"});
  large.name = "named late";
  sink->on_thread(large);
  sink->on_end({});
  write_bytes(dir / output, bytes);

  EXPECT_EQ(loaded(), fmt::format(R"(
2000+7000 outer @small: began_before_window=true d=1.5 ended_after_window=true s={}
3000+0 send @small:
4000+1000 receive @named late (1099511627783):
5000+2000 load @-:
2000 heap = 2.5
7000 heap = 4
2000+1000 small on 1, then I
6000+3000 small on 1, then R
3500 woken
flow send to receive
)",
                                  long_text));
}

TEST_P(InPerfetto, NestedArgumentsKeepTheirPaths) {
  write_bytes(dir / "in.json", R"([{"ph":"X","pid":1,"tid":1,"ts":1,"dur":1,"name":"a",
                                    "args":{"data":{"x":1,"at":{"y":2}}}}])");
  ASSERT_EQ(jitprobe({"convert", "in.json", "-o", output}).status, 0);
  const std::string arguments = loaded();
  EXPECT_NE(arguments.find("data.x=1"), std::string::npos) << arguments;
  EXPECT_NE(arguments.find("data.at.y=2"), std::string::npos) << arguments;
}

TEST_P(InPerfetto, RandomHitsArriveToTheNanosecond) {
  std::mt19937_64 random(5);
  TraceBuilder builder;
  builder.define({rax_site(1, "hit")});
  uint64_t time = 1'000'000'000'000'000;
  std::string expected = "\n";
  for (int chunk = 0; chunk < 60; ++chunk) {
    BuiltChunk& events = builder.events(101, time);
    for (int i = 0; i < 50; ++i) {
      time += 1 + (random() % 5000);
      const auto bits = static_cast<int64_t>(random());
      const int64_t value = bits >> (random() % 64);
      events.hit(1, time, {static_cast<uint64_t>(value)});
      expected += fmt::format("{}+0 hit @thread: rax={}\n", time, value);
    }
  }
  write_bytes(dir / "in.jpt", builder.bytes());
  ASSERT_EQ(jitprobe({"convert", "in.jpt", "-o", output}).status, 0);
  const std::string actual = loaded();
  const auto same = std::ranges::mismatch(actual, expected).in1 - actual.begin();
  EXPECT_EQ(actual.substr(same, 99), expected.substr(same, 99)) << "at byte " << same;
}

INSTANTIATE_TEST_SUITE_P(Formats, InPerfetto, testing::Values("pftrace", "json"),
                         [](const auto& info) { return info.param; });

TEST_F(Convert, TheWindowCountsFromTheStart) {
  const std::string json =
      shell("$0 convert in.jpt -o - --to json --since 1.6us --until 1900ns").out;
  EXPECT_NE(json.find(R"("ts":2.600,"name":"gc")"), std::string::npos) << json;
  EXPECT_NE(json.find(R"("ts":2.900,"args":{"ended_after_window")"), std::string::npos);
  EXPECT_EQ(json.find("9223372036854775807"), std::string::npos);
}

TEST_F(Convert, JsonIsHarmlessInAPageAndATerminal) {
  TraceBuilder builder;
  builder.define({rax_site(1, "</script>\"\x1b\xc2\x9b\xff")});
  builder.events(101, 2000).hit(1, 2000, {1});
  write_bytes(dir / "in.jpt", builder.bytes());
  const std::string json = shell("$0 convert in.jpt -o - --to json").out;
  const std::string name = R"("\u003c/script>\"\u001b\u009b\\xff")";
  EXPECT_NE(json.find(name), std::string::npos) << json;
}

TEST_F(Convert, TheOutputIsPrivateEvenWhereItReplacesAFile) {
  shell("umask 22; touch old; $0 convert in.jpt -o old; $0 convert in.jpt -o new");
  EXPECT_EQ(shell("stat -c %a old new").out, "600\n600\n");
}

TEST_F(Convert, NeverWritesOverItsInput) {
  std::filesystem::create_symlink("in.jpt", dir / "link");
  for (const char* arguments :
       {"in.jpt -o ./in.jpt", "in.jpt -o link", "- -o in.jpt <in.jpt", "in.jpt -o - >>in.jpt"}) {
    EXPECT_EQ(shell(std::string("$0 convert ") + arguments).status, 2) << arguments;
  }
  EXPECT_EQ(read_bytes(dir / "in.jpt"), probed_trace());
}

TEST_F(Convert, AFailureLeavesNoFile) {
  write_bytes(dir / "bad", "not a trace");
  EXPECT_EQ(jitprobe({"convert", "bad", "-o", "out"}).status, 1);
  for (const char* arguments : {"--to xml", "--since soon", "--since 2s --until 1s"}) {
    EXPECT_EQ(shell(std::string("$0 convert in.jpt -o out ") + arguments).status, 2) << arguments;
  }
  EXPECT_EQ(dir.file_names(), (std::vector<std::string>{"bad", "in.jpt"}));
}

}  // namespace
}  // namespace jitprobe::test
