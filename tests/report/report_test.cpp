// `report`, and the filters of `print`, as a user runs them.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>

#include "tests/cli/cli_test.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Report : public CliTest {
 protected:
  /// Thread 5 runs a loop of 4 turns inside a slice, and thread 6 hits one mark.
  void SetUp() override {
    builder.define({rax_site(1, "turn\x1b"),
                    {.id = 2, .kind = ProbeKind::begin, .name = "gc"},
                    {.id = 3, .kind = ProbeKind::end},
                    {.id = 4, .kind = ProbeKind::mark, .mark_id = 26}});
    const std::string bytes = std::string(200, '\x90') + "probe\x48\xff\xcf\x75\xf6\xc3";
    builder.chunk(format::ChunkKind::definitions, process(1))
        .append(framed(encode(CodeDefinition{5, "loop", 0x1000, bytes, 1000, {{1, 200, 5}}})));
    BuiltChunk& events = builder.events(5, 1000).hit(2, 1100);
    events.hit(1, 1200, {7}).hit(1, 1300, {7}).hit(1, 1400, {7}).hit(1, 1500, {9}).hit(3, 1600);
    builder.events(6, 1000).hit(4, 1250);
    save();
  }

  void save() const { write_bytes(dir / "t.jpt", builder.bytes()); }

  /// The last three digits of each line's time.
  std::string printed(const std::string& options) const {
    const std::string pick = options + " | cut -c12-14 | xargs";
    std::string times = shell("$0 print t.jpt " + pick).out;
    EXPECT_EQ(shell("cat t.jpt | $0 print - " + pick).out, times);
    times.pop_back();
    return times;
  }

  TraceBuilder builder;
};

TEST_F(Report, ShowsTheHotCodeOnOneScreen) {
  const CommandResult result = jitprobe({"report", "t.jpt"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("7 events in 500 ns, on 2 threads"));
  EXPECT_THAT(result.out, ContainsRegex(R"(4 +\+0xc8  ● turn\\x1b +rax = 7 \(75%\), 9 \(25%\))"));
  EXPECT_THAT(result.out, ContainsRegex(R"(4 +\+0xd0  jne \+0xc8)"));
  EXPECT_THAT(result.out, ContainsRegex("\n +\\+0xd2  ret"));
  EXPECT_THAT(result.out, Not(HasSubstr("\x1b")));
  EXPECT_LT(std::ranges::count(result.out, '\n'), 45);
}

TEST_F(Report, ShowsWhereEachSourceLineStarts) {
  const std::vector<SourceLine> lines = {{3, "", 0}, {0, "/src/a\x1b.c", 7}, {2, "b.h", 9}};
  builder.chunk(format::ChunkKind::definitions, process(1))
      .append(framed(encode(CodeDefinition{6, "f", 0x2000, "\x90\x90\x90\xc3", 1000, {}, lines})));
  save();
  EXPECT_THAT(jitprobe({"report", "t.jpt", "--code", "f"}).out,
              ContainsRegex("0x0  nop +a\\\\x1b.c:7\n.*0x1  nop\n.*0x2  nop +b.h:9\n.*0x3  ret\n"));
}

TEST_F(Report, AddsUpAProbeOverItsGenerationsAndListsThemApart) {
  const auto code = [](uint32_t id, const char* bytes, uint32_t site) {
    return framed(encode(CodeDefinition{id, "f", 0x2000, bytes, 1000, {{site, 0, 5}}}));
  };
  builder.chunk(format::ChunkKind::definitions, process(1))
      .append(framed(encode(ShapeDefinition{rax_site(10, "")})))
      .append(framed(encode(SiteOfShape{.id = 11, .shape = 10, .name = "b", .tag = 0x40})))
      .append(code(12, "probe\x90", 11))
      .append(framed(
          encode(SiteOfShape{.id = 13, .shape = 10, .name = "b", .tag = 0x40, .former_id = 11})))
      .append(code(14, "probe\xc3", 13));
  builder.events(7, 1000).hit(11, 1700, {1}).hit(13, 1800, {2}).hit(13, 1900, {2});
  save();
  EXPECT_THAT(jitprobe({"report", "t.jpt"}).out,
              ContainsRegex(R"( 3 +30%  b@0x40 +f#2\+0x0\s+rax = 2 \(67%\), 1 \(33%\))"));
  EXPECT_THAT(jitprobe({"report", "t.jpt", "--code", "f"}).out,
              ContainsRegex("Code f .* 1 .*rax = 1\n.*nop.*Code f#2 .* 2 .*rax = 2\n.*ret"));
  EXPECT_THAT(jitprobe({"print", "t.jpt"}).out, HasSubstr("  b@0x40  rax:<0x1 1>"));
  const char* sql =
      "select first_id, generation, hits from probe_site join code on code.id = code_id "
      "where tag = 0x40";
  EXPECT_EQ(jitprobe({"query", "t.jpt", "--format", "csv", sql}).out,
            "first_id,generation,hits\n4,1,1\n4,2,2\n");
}

TEST_F(Report, ListsWholeCodeAndFoldsStacks) {
  EXPECT_EQ(std::ranges::count(jitprobe({"report", "t.jpt", "--code", "l*"}).out, '\n'), 205);
  EXPECT_THAT(jitprobe({"report", "t.jpt", "--code", "x"}).err, HasSubstr("no code is named 'x'"));
  EXPECT_EQ(jitprobe({"report", "t.jpt", "--folded"}).out, "gc 500\n");
}

TEST_F(Report, CountsSwitchesApartFromEventsAndExits) {
  std::ofstream(dir / "t.txt")
      << "a-1 [000] 1.0: tracing_mark_write: C|1|n|5\n"
         "a-1 [000] 2.0: sched_switch: prev_comm=a prev_pid=1 prev_prio=1 prev_state=S ==> "
         "next_comm=b next_pid=2 next_prio=1\n"
         "b-2 [000] 3.0: sched_switch: prev_comm=b prev_pid=2 prev_prio=1 prev_state=X ==> "
         "next_comm=a next_pid=1 next_prio=1\n";
  EXPECT_THAT(jitprobe({"report", "t.txt"}).out,
              ContainsRegex("^1 event in 2.* s, on 2 threads; 1 context switch\n"));
  EXPECT_THAT(jitprobe({"metrics", "t.txt", "regions"}).err, HasSubstr("hot_paths"));
}

TEST_F(Report, WarnsOfChromesOverflowButNotOfItsOtherMetadata) {
  std::ofstream(dir / "t.json") << R"([{"ph":"M","name":"num_cpus","args":{"number":2}},
      {"ph":"M","name":"trace_buffer_overflowed","args":{"overflowed_at_ts":1}}])";
  const std::string text = jitprobe({"report", "t.json"}).out;
  EXPECT_THAT(text, HasSubstr("events are missing: Chrome's trace buffer overflowed"));
  EXPECT_THAT(text, Not(HasSubstr("not imported")));
}

TEST_F(Report, ShowsLoss) {
  builder.header().losses.events = 12;
  save();
  EXPECT_THAT(jitprobe({"report", "t.jpt"}).out, HasSubstr("lost 12 events"));
  EXPECT_THAT(jitprobe({"report", "t.jpt", "--folded"}).err, HasSubstr("lost 12 events"));
}

TEST_F(Report, WorksWithOnlyCounts) {
  builder = {};
  builder.define({{.id = 1, .kind = ProbeKind::count, .name = "block"}});
  builder.counters(0, {5000});
  save();
  EXPECT_THAT(jitprobe({"report", "t.jpt"}).out, ContainsRegex("5,000 +100%  block"));
  EXPECT_EQ(jitprobe({"report", "t.jpt", "--folded"}).out, "block 5000\n");
}

TEST_F(Report, PrintFilters) {
  EXPECT_EQ(printed("--since 250ns --until 0.4us"), "250 300 400");
  EXPECT_EQ(printed("--thread 6"), "250");
  EXPECT_EQ(printed("--thread 100/5 --until 250ns"), "100 200");
  EXPECT_EQ(printed("--site gc --site 0x1a"), "100 250 600");
  EXPECT_EQ(printed("--site 't*' --last 2"), "400 500");
  EXPECT_EQ(printed("--last 1,000 --since 500ns"), "500 600");
  EXPECT_THAT(jitprobe({"print", "t.jpt", "--last", "1"}).out, HasSubstr("end gc"));
  EXPECT_THAT(jitprobe({"print", "t.jpt", "--site", "x"}).err, HasSubstr("no event passes"));
}

TEST_F(Report, PrintRefusesBadFilters) {
  for (const char* options : {"--last 0", "--last 1,5", "--since soon", "--since 2 --until 1"}) {
    EXPECT_EQ(shell(std::string("$0 print t.jpt ") + options).status, 2) << options;
  }
}

}  // namespace
}  // namespace jitprobe::test
