// Traces whose times are known, and the same answer from the report, SQL, metrics and exports.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/cli/cli_test.h"
#include "tests/support/perfetto.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr uint64_t kMs = 1'000'000;
constexpr const char* kDurations =
    "select name || ' ' || (sum(dur) / 1000000) from slice where dur > 0 group by name order by 1";

SiteDefinition site(uint32_t id, ProbeKind kind, std::string name, ProbeCost cost = {}) {
  return {.id = id, .kind = kind, .name = std::move(name), .cost = cost};
}

SiteDefinition mark(uint32_t id, std::string name, SiteRole role = SiteRole::plain) {
  return {.id = id, .kind = ProbeKind::mark, .name = std::move(name), .mark_id = id, .role = role};
}

class EveryReader : public CliTest {
 protected:
  std::string rows(const std::string& sql, const std::string& trace = "t.jpt") const {
    const std::string text = jitprobe({"query", trace, sql, "--format", "csv"}).out;
    return text.substr(text.find('\n') + 1);
  }

  std::string report() const {
    write_bytes(dir / "t.jpt", builder.bytes());
    return jitprobe({"report", "t.jpt", "--top", "20"}).out;
  }

  /// Each name's total. The names are in order.
  void expect_milliseconds(const std::vector<std::pair<std::string, int>>& totals) const {
    const std::string text = report();
    const std::string metrics = jitprobe({"metrics", "t.jpt", "--format", "csv"}).out;
    std::string lines;
    for (const auto& [name, milliseconds] : totals) {
      EXPECT_THAT(text, ContainsRegex(fmt::format(" {}(\\.0+)? (ms|s) [^\n]* {}\n",
                                                  milliseconds < 1000
                                                      ? fmt::to_string(milliseconds)
                                                      : fmt::to_string(milliseconds / 1000.0),
                                                  name)));
      EXPECT_THAT(metrics, ContainsRegex(fmt::format("\n{},[^\n]*,{},", name, milliseconds * kMs)));
      lines += fmt::format("{} {}\n", name, milliseconds);
    }
    EXPECT_EQ(rows(kDurations), lines);
    for (const char* output : {"t.pftrace", "t.json", "t.systrace"}) {
      ASSERT_EQ(jitprobe({"convert", "t.jpt", "-o", output}).status, 0);
      EXPECT_EQ(rows(kDurations, output), lines) << output;
    }
    if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
    std::string judged = perfetto_query(dir / "t.pftrace", kDurations);
    std::erase(judged, '"');
    EXPECT_EQ(judged, lines);
  }

  TraceBuilder builder;
};

TEST_F(EveryReader, TwoFibers) {
  builder.define({site(1, ProbeKind::begin, "a"), site(2, ProbeKind::begin, "b"),
                  site(3, ProbeKind::end, "a"), site(4, ProbeKind::end, "b")});
  builder.events(1, kMs).hit(1, kMs).hit(2, 21 * kMs).hit(3, 41 * kMs).hit(4, 241 * kMs);
  expect_milliseconds({{"a", 40}, {"b", 220}});
  EXPECT_EQ(jitprobe({"report", "t.jpt", "--folded"}).out, "a 40000000\nb 220000000\n");
}

TEST_F(EveryReader, ASampledBeginAndASideExit) {
  SiteDefinition inner = site(2, ProbeKind::begin, "inner");
  inner.every = 7;
  builder.define({site(1, ProbeKind::begin, "outer"), inner, site(3, ProbeKind::end, "inner"),
                  site(4, ProbeKind::end, "outer"), site(5, ProbeKind::begin, "left")});
  BuiltChunk& events = builder.events(1, kMs).hit(1, kMs);
  for (uint64_t turn = 0; turn < 20; ++turn) {
    if (turn % 7 == 0) events.hit(2, (1 + 10 * turn) * kMs);
    events.hit(3, (11 + 10 * turn) * kMs);
    if (turn == 3) events.hit(5, 41 * kMs);
  }
  events.hit(4, 201 * kMs);
  expect_milliseconds({{"inner", 30}, {"outer", 200}});
  EXPECT_THAT(report(), HasSubstr("1 begin had no end, and so no time"));
  EXPECT_THAT(report(), Not(HasSubstr("had no begin")));
  EXPECT_EQ(
      rows("select dur, t.name from slice s join track t on t.id = track_id where s.name = 'left'"),
      "-1,never ended\n");
  EXPECT_THAT(jitprobe({"print", "t.jpt"}).out, HasSubstr("begin left, never ended"));
}

TEST_F(EveryReader, AValueThatIsNamedFrame) {
  SiteDefinition begin = rax_site(1, "draw");
  begin.kind = ProbeKind::begin;
  begin.fields.edit()[0].text = "frame";
  builder.define({begin, site(2, ProbeKind::end, "")});
  builder.events(1, kMs).hit(1, kMs, {1}).hit(1, kMs, {2}).hit(2, kMs).hit(2, 101 * kMs);
  expect_milliseconds({{"draw", 100}});
}

TEST_F(EveryReader, RegionsThatOverlap) {
  builder.define({mark(32, "START_request"), mark(33, "STOP_request")});
  BuiltChunk& events = builder.events(1, kMs);
  for (uint32_t key = 1; key <= 10; ++key) builder.define({mark(key, "", SiteRole::key_digit)});
  for (const uint32_t edge : {32, 33}) {
    for (uint32_t key = 1; key <= 10; ++key) {
      const uint64_t time = (10 * key + (edge == 33 ? 101 : 0)) * kMs;
      events.hit(key, time).hit(edge, time);
    }
  }
  expect_milliseconds({{"request", 1010}});
  EXPECT_EQ(rows("select min_dur, max_dur from region_total"), "101000000,101000000\n");
}

TEST_F(EveryReader, ACallThatIsSuspended) {
  builder.define(
      {mark(1, "wasm:enter slow", SiteRole::enter), mark(2, "wasm:exit slow", SiteRole::exit),
       mark(3, "wasm:enter other", SiteRole::enter), mark(4, "wasm:exit other", SiteRole::exit),
       mark(5, "wasm:switch", SiteRole::stack_switch)});
  BuiltChunk& events = builder.events(1, kMs).hit(5, kMs).hit(1, kMs).hit(5, kMs);
  events.hit(3, 2 * kMs).hit(4, 22 * kMs).hit(5, 201 * kMs).hit(2, 201 * kMs);
  expect_milliseconds({{"other", 20}, {"slow", 200}});
}

TEST_F(EveryReader, OurCostIsTakenOutAndWhatIsLeftOfATinyFunctionIsNotRanked) {
  constexpr ProbeCost kCost = {.event = 10'000};
  builder.define({site(1, ProbeKind::begin, "loop", kCost),
                  site(2, ProbeKind::begin, "tiny", kCost), site(3, ProbeKind::end, "", kCost)});
  BuiltChunk& events = builder.events(1, 1000).hit(1, 1000).hit(3, 1860);
  for (uint64_t time = 2000; time < 22'000; time += 20) events.hit(2, time).hit(3, time + 11);
  const std::string text = report();
  EXPECT_THAT(text, HasSubstr("own share of the time: 95%, taken out below (probes 20.0 us)"));
  EXPECT_THAT(text, ContainsRegex("850 ns .* 1  loop\n too short +too short +1,000  tiny"));
  EXPECT_EQ(jitprobe({"report", "t.jpt", "--folded"}).out, "loop 850\n");
  EXPECT_EQ(rows("select name, self_dur, own_dur from slice_total"), "loop,850,10\ntiny,,10000\n");
  EXPECT_EQ(rows("select name, self_dur from slice_stack"), "loop,850\ntiny,0\n");
  EXPECT_EQ(rows("select dur, own_dur from slice limit 1"), "860,10\n");
}

TEST_F(EveryReader, UnreadableMemoryCallbacksAndWaitsAreTakenOut) {
  SiteDefinition read = site(3, ProbeKind::snapshot, "read", {.unreadable = 400'000});
  read.fields = {{.kind = FieldKind::word, .text = "[rdi]", .size = 8}};
  read.value_bytes = 24;
  builder.define({site(1, ProbeKind::begin, "f"), site(2, ProbeKind::end, ""), read});
  const auto pause = [](const auto& record) {
    return std::string(reinterpret_cast<const char*>(&record), sizeof record);
  };
  builder.events(1, 1000)
      .hit(1, 1000)
      .hit(3, 1100, {4096, 8, 0})
      .hit(3, 1200, {4096, 0, 0})
      .append(pause(format::WaitRecord{{format::kWaitSite, 24}, 9000, 2000}))
      .append(pause(format::CallbackRecord{{{format::kWaitSite, 32}, 9500, 9000}, 100'000}))
      .hit(2, 11'000);
  EXPECT_THAT(report(),
              HasSubstr("80%, taken out below (unreadable memory 400 ns, callbacks 600 ns, "
                        "waits for the recorder 7.00 us)"));
  EXPECT_EQ(rows("select total_dur from slice_total"), "2000\n");
  EXPECT_EQ(rows("select sum(dur) from probe_transition"), "2000\n");
  EXPECT_EQ(rows("select dur from recorder_wait"), "7000\n");
}

TEST_F(EveryReader, SlicesHaveTheirTimeOffTheCpu) {
  BuiltChunk& switches = builder.chunk(kSwitches, process(9));
  for (const auto& [time, kind] :
       {std::pair(1200U, format::SwitchKind::blocked), std::pair(1500U, format::SwitchKind::in)}) {
    const format::SwitchRecord record = {time, 100, 7, 0, kind};
    switches.append({reinterpret_cast<const char*>(&record), sizeof record});
  }
  builder.define({site(1, ProbeKind::begin, "f"), site(2, ProbeKind::end, "f")});
  builder.events(7, 1100).hit(1, 1100).hit(2, 1700);
  EXPECT_THAT(report(), ContainsRegex("600 ns +300 ns +1  f"));
  EXPECT_EQ(rows("select off_cpu_dur from slice union all select off_cpu_dur from slice_total"),
            "300\n300\n");
}

TEST_F(EveryReader, UntimedProbesHaveNoTimes) {
  builder.define({site(1, ProbeKind::snapshot, "a")});
  builder.events(1, 1000).hit(1, std::nullopt).hit(1, std::nullopt);
  builder.events(1, 5000).hit(1, std::nullopt);
  EXPECT_THAT(report(), HasSubstr("3 events without times"));
  EXPECT_THAT(report(), Not(ContainsRegex(" [nu]s")));
  EXPECT_THAT(jitprobe({"print", "t.jpt"}).out, Not(HasSubstr("0.0")));
  EXPECT_EQ(rows("select count, dur from probe_transition"), "2,\n");
  EXPECT_THAT(jitprobe({"metrics", "t.jpt"}).out, Not(HasSubstr("duration_ns")));
  EXPECT_THAT(jitprobe({"convert", "t.jpt", "--to", "json", "-o", "-"}).out,
              HasSubstr("\"untimed\":true"));
}

}  // namespace
}  // namespace jitprobe::test
