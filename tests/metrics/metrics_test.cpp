#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <random>

#include "tests/cli/cli_test.h"
#include "tests/support/trace_builder.h"
#include "trace/analysis/profile.h"
#include "trace/import/jpt/parser.h"
#include "trace/processor.h"

namespace jitprobe::test {
namespace {

using format::SwitchKind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;
using Lines = std::vector<std::string>;

struct Results : RowSink {
  static std::string text_of(std::monostate /*null*/) { return "NULL"; }
  static std::string text_of(std::span<const std::byte> /*blob*/) { return "blob"; }
  static std::string text_of(auto value) { return fmt::format("{}", value); }

  void on_table(std::string_view name, std::span<const std::string> /*columns*/) override {
    current = &tables[std::string(name)];
  }
  void on_row(std::span<const SqlValue> row) override {
    std::string& line = current->emplace_back();
    for (const SqlValue& value : row) {
      line +=
          (line.empty() ? "" : "|") + std::visit([](auto held) { return text_of(held); }, value);
    }
  }

  std::map<std::string, Lines> tables;
  Lines* current = nullptr;
};

/// All metrics, and under "" the rows of `sql`. It is also run before the trace is there.
std::map<std::string, Lines> metrics_of(const TraceBuilder& trace, std::string_view sql = "") {
  trace::Processor processor;
  Results early;
  processor.compute_metric({}, early);
  const std::string bytes = trace.bytes();
  processor.parse(std::as_bytes(std::span(bytes)));
  processor.notify_eof();
  Results results;
  processor.compute_metric({}, results);
  processor.query(sql, results);
  return results.tables;
}

SiteDefinition site(uint32_t id, ProbeKind kind, std::string name) {
  return {.id = id, .kind = kind, .name = std::move(name)};
}

void add_switch(BuiltChunk& chunk, uint64_t time, SwitchKind kind, uint32_t cpu = 0) {
  const format::SwitchRecord record = {time, 100, 7, cpu, kind, {'m', 'a', 'i', 'n'}};
  chunk.append({reinterpret_cast<const char*>(&record), sizeof record});
}

TEST(Metrics, HotPathsAndValues) {
  TraceBuilder trace;
  trace.define({rax_site(1, "a"), rax_site(2, "b")});
  trace.events(7, 1000)
      .hit(1, 1000, {5})
      .hit(2, 1010, {9})
      .hit(1, 1040, {5})
      .hit(2, 1060, {9})
      .hit(1, 1100, {~uint64_t{0}});
  trace.events(8, 1005).hit(1, 1005, {5});
  auto tables = metrics_of(trace);
  EXPECT_THAT(tables["hot_paths.sites"], ElementsAre("0|a|NULL|4|66.67", "1|b|NULL|2|33.33"));
  EXPECT_THAT(tables["hot_paths.transitions"], ElementsAre("a|b|2|30|15", "b|a|2|70|35"));
  EXPECT_THAT(tables["hot_paths.chains"], ElementsAre("a > b > a > b|1", "b > a > b > a|1"));
  EXPECT_THAT(tables["values"],
              ElementsAre("0|a|rax|5|0x5|3|75|2", "0|a|rax|-1|0xffffffffffffffff|1|25|2",
                          "1|b|rax|9|0x9|2|100|1"));
  EXPECT_THAT(tables["cpu.threads"], IsEmpty());
  EXPECT_THAT(
      tables["trace_health"],
      ElementsAre(HasSubstr("problems|0|"), HasSubstr("duration_ns|100|"), HasSubstr("events|6|")));
}

TEST(Metrics, ARareValueIsFoundAmongManyRarerOnes) {
  TraceBuilder trace;
  trace.define({rax_site(1, "a")});
  BuiltChunk& events = trace.events(7, 1000);
  for (uint64_t i = 0; i < 1000; ++i) events.hit(1, 1000 + i, {i % 100 == 0 ? 5000 : i});
  const Lines values = metrics_of(trace)["values"];
  ASSERT_EQ(values.size(), 5U);
  EXPECT_EQ(values[0], "0|a|rax|5000|0x1388|10|1|991");
}

TEST(Metrics, RecursionCountsOnceInTotalTime) {
  TraceBuilder trace;
  trace.define({site(1, ProbeKind::begin, "f"), site(2, ProbeKind::begin, "g"),
                site(3, ProbeKind::end, "")});
  trace.events(7, 1000).hit(1, 1000).hit(1, 1010).hit(2, 1020).hit(3, 1090).hit(3, 1095).hit(3,
                                                                                             1100);
  auto tables = metrics_of(trace);
  EXPECT_THAT(tables["hot_paths.slices_by_self"],
              ElementsAre("g|1|70|70|0|NULL|0", "f|2|30|100|0|NULL|0"));
  EXPECT_THAT(tables["hot_paths.slices_by_total"],
              ElementsAre("f|2|30|100|0|NULL|0", "g|1|70|70|0|NULL|0"));
}

TEST(Metrics, RegionsHaveExactPercentiles) {
  TraceBuilder trace;
  trace.define({site(1, ProbeKind::mark, "START_X"), site(2, ProbeKind::mark, "STOP_X")});
  BuiltChunk& events = trace.events(7, 1000);
  for (uint64_t i = 1; i <= 200; ++i) events.hit(1, 1000 * i).hit(2, (1000 * i) + 201 - i);
  events.hit(1, 300'000);
  EXPECT_THAT(metrics_of(trace)["regions"], ElementsAre("X|200|20100|1|100|198|200|NULL|NULL|1|0"));
}

TEST(Metrics, SwitchesSplitARegionsTime) {
  TraceBuilder trace;
  BuiltChunk& switches = trace.chunk(kSwitches, process(9));
  add_switch(switches, 1000, SwitchKind::in);
  add_switch(switches, 1200, SwitchKind::blocked);
  add_switch(switches, 1500, SwitchKind::in, 1);
  add_switch(switches, 1600, SwitchKind::preempted, 1);
  add_switch(switches, 1650, SwitchKind::in);
  add_switch(switches, 2000, SwitchKind::exited);
  trace.define({site(1, ProbeKind::mark, "START_X"), site(2, ProbeKind::mark, "STOP_X")});
  trace.events(7, 1100).hit(1, 1100).hit(2, 1700);
  trace.header().losses.switches = 3;
  auto tables = metrics_of(trace);
  EXPECT_THAT(tables["regions"], ElementsAre("X|1|600|600|600|600|600|250|350|0|0"));
  EXPECT_THAT(tables["cpu.threads"], ElementsAre("100|jit|7|main|650|50|300|3|1"));
  EXPECT_THAT(tables["cpu.cpus"], ElementsAre("0|550|55|2", "1|100|10|1"));
  EXPECT_THAT(
      tables["trace_health"],
      testing::IsSupersetOf({HasSubstr("problems|1|"), HasSubstr("lost_switches|3|data_loss")}));
}

/// The report's own figures, as rows.
struct ReportRows : trace::Profile {
  void on_end(const trace::Health& health) override {
    Profile::on_end(health);
    for (const trace::Transition& step : data().paths.transitions()) {
      lines.push_back(fmt::format("{}|{}|{}|{}", step.from, step.to, step.count, step.time.net()));
    }
    for (const trace::Chain& chain : data().paths.chains()) {
      const auto [a, b, c, d] = data().paths.sites_of(chain);
      lines.push_back(fmt::format("{}|{}|{}|{}|{}", a, b, c, d, chain.count));
    }
    for (const trace::SliceTotals& totals : data().slices.by_name()) {
      lines.push_back(fmt::format("{}|{}|{}|{}", totals.name, totals.count, totals.self.net(),
                                  totals.total.net()));
    }
    for (const auto& [name, region] : data().slices.regions()) {
      const trace::Durations& all = region.durations;
      lines.push_back(
          fmt::format("{}|{}|{}|{}|{}", name, all.count(), all.total(), all.min(), all.max()));
    }
  }

  Lines lines;
};

TraceBuilder random_trace(uint32_t seed) {
  TraceBuilder trace;
  trace.define({site(1, ProbeKind::begin, "f"), site(2, ProbeKind::begin, "g"),
                site(3, ProbeKind::end, ""), site(4, ProbeKind::end, ""),
                site(5, ProbeKind::mark, "START_X"), site(6, ProbeKind::mark, "STOP_X")});
  std::mt19937 random(seed);
  for (uint32_t tid = 1; tid <= 3; ++tid) {
    BuiltChunk& events = trace.events(tid, 1000);
    for (uint64_t time = 1000; time < 6000; time += random() % 30)
      events.hit(1 + (random() % 6), time);
  }
  return trace;
}

TEST(Metrics, AgreeWithTheReport) {
  for (uint32_t seed = 0; seed < 5; ++seed) {
    const TraceBuilder trace = random_trace(seed);
    const std::string bytes = trace.bytes();
    ReportRows report;
    trace::jpt::Parser parser(report);
    parser.parse(std::as_bytes(std::span(bytes)));
    parser.finish();
    Lines rows = metrics_of(trace, R"(
        SELECT from_site_id, to_site_id, count, dur FROM probe_transition;
        SELECT site_id_1, site_id_2, site_id_3, site_id_4, count FROM probe_chain;
        SELECT name, count, self_dur, total_dur FROM slice_total;
        SELECT name, count, total_dur, min_dur, max_dur FROM region_total)")[""];
    std::ranges::sort(rows);
    std::ranges::sort(report.lines);
    EXPECT_EQ(rows, report.lines) << seed;
  }
}

TEST(Metrics, TransitionsAgreeWithWindowFunctions) {
  const TraceBuilder trace = random_trace(9);
  const Lines expected = metrics_of(trace, R"(
      SELECT origin, site_id, count(*), sum(dur) FROM (
        SELECT lag(site_id) OVER turn AS origin, site_id, ts - lag(ts) OVER turn AS dur
        FROM probe_hit WINDOW turn AS (PARTITION BY utid ORDER BY id))
      WHERE origin NOT NULL GROUP BY 1, 2)")[""];
  EXPECT_EQ(expected.size(), 36U);
  EXPECT_THAT(
      metrics_of(trace, "SELECT from_site_id, to_site_id, count, dur FROM probe_transition")[""],
      UnorderedElementsAreArray(expected));
}

TEST_F(CliTest, MetricsAreChosenByName) {
  std::ofstream(dir.path() / "t.jpt") << random_trace(1).bytes();
  const CommandResult all = jitprobe({"metrics", "t.jpt", "--format", "json"});
  EXPECT_EQ(all.status, 0) << all.err;
  EXPECT_THAT(all.out, testing::AllOf(HasSubstr("\"hot_paths.chains\""), HasSubstr("\"regions\"")));
  const CommandResult two = jitprobe({"metrics", "t.jpt", "regions", "cpu"});
  EXPECT_THAT(two.out,
              testing::AllOf(HasSubstr("median_ns"), testing::Not(HasSubstr("hot_paths"))));
  const CommandResult unknown = jitprobe({"metrics", "t.jpt", "speed"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("hot_paths, samples, regions, values, cpu, trace_health"));
}

}  // namespace
}  // namespace jitprobe::test
