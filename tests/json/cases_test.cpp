// The kinds of file that people have trouble with in other tools.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "tests/json/json_trace.h"
#include "tests/support/temp_dir.h"
#include "trace/import/json/numbers.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;
using trace::json::nanoseconds;

constexpr const char* kSlices = "select name, ts, dur, depth from slice order by ts, depth, name";
constexpr const char* kFlows = R"(
    select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
    order by 1, 2)";

std::string text_of(const char* name) { return read_bytes(std::filesystem::path(CASES) / name); }

TEST(Cases, EqualTimesCutNothingShort) {
  JsonTrace trace(text_of("equal_times.json"));
  EXPECT_EQ(trace.ask(kSlices),
            "first|100000|50000|0;parent|100000|100000|0;child|100000|10000|1;"
            "second|150000|150000|0;");
  EXPECT_THAT(warnings(trace.health()), IsEmpty());
}

TEST(Cases, EndsWithoutNamesKeepTheirOrder) {
  JsonTrace trace(R"([{"ph":"B","name":"a","ts":1}, {"ph":"B","name":"b","ts":2},
                      {"ph":"E","ts":2}, {"ph":"E","ts":3}])");
  EXPECT_EQ(trace.ask(kSlices), "a|1000|2000|0;b|2000|0|1;");
}

TEST(Cases, AnEndFromBeforeTheTraceTakesNoBegin) {
  JsonTrace trace(R"([{"ph":"E","name":"a","ts":1}, {"ph":"B","name":"a","ts":1},
                      {"ph":"E","name":"a","ts":2}, {"ph":"B","name":"a","ts":2},
                      {"ph":"E","name":"a","ts":3}])");
  EXPECT_EQ(trace.ask(kSlices), "a|1000|1000|0;a|2000|1000|0;");
}

TEST(Cases, AnEndClosesTheLatestOfItsNameOrElseTheInnermost) {
  JsonTrace trace(R"([{"ph":"B","name":"b","ts":0}, {"ph":"B","name":"a","ts":1},
                      {"ph":"B","name":"b","ts":2}, {"ph":"B","name":"c","ts":3},
                      {"ph":"E","name":"a","ts":4}, {"ph":"E","name":"b","ts":5},
                      {"ph":"E","ts":6}, {"ph":"E","name":"b","ts":9}])");
  EXPECT_EQ(trace.ask("select name, dur from slice order by ts"), "b|9000;a|3000;b|3000;c|3000;");
}

TEST(Cases, FlowsSurviveTheOrderingOfTheirSlices) {
  JsonTrace trace(R"([
    {"ph":"X","name":"a","ts":0,"dur":2,"tid":1}, {"ph":"s","id":1,"ts":0,"tid":1},
    {"ph":"s","id":3,"ts":1,"tid":1},
    {"ph":"X","name":"kid","ts":10,"dur":1,"tid":2},
    {"ph":"X","name":"out","ts":10,"dur":2,"tid":1}, {"ph":"s","id":2,"ts":10,"tid":1},
    {"ph":"f","id":1,"ts":10,"tid":2},
    {"ph":"X","name":"in","ts":10,"dur":5,"tid":2}, {"ph":"f","bp":"e","id":2,"ts":10,"tid":2},
    {"ph":"f","bp":"e","id":3,"ts":12,"tid":2}, {"ph":"X","name":"late","ts":12,"dur":9,"tid":2}])");
  EXPECT_EQ(trace.ask(kFlows), "a|in;a|late;out|in;");
}

TEST(Cases, FlowsAndChildrenFindTheSliceThatOverlaps) {
  JsonTrace trace(text_of("overlap_flow.json"));
  EXPECT_EQ(trace.ask(kFlows), "launch_a|kernel_a;launch_b|kernel_b;");
  EXPECT_EQ(trace.ask("select p.name, s.name from slice s join slice p on p.id = s.parent_id"),
            "kernel_b|step_of_b;");
}

TEST(Cases, AFlowBelongsToTheSliceThatItWasWrittenWith) {
  JsonTrace trace(R"([
    {"ph":"X","name":"a","ts":1,"dur":1}, {"ph":"s","id":1,"ts":1},
    {"ph":"X","name":"b","ts":3,"dur":1}, {"ph":"s","id":2,"ts":3},
    {"ph":"X","name":"short","ts":5,"dur":1,"tid":2}, {"ph":"f","bp":"e","id":1,"ts":5,"tid":2},
    {"ph":"X","name":"long","ts":5,"dur":9,"tid":2}, {"ph":"f","bp":"e","id":2,"ts":5,"tid":2}])");
  EXPECT_EQ(trace.ask(kFlows), "a|short;b|long;");
}

TEST(Cases, OneBoundFlowReachesManySlices) {
  EXPECT_EQ(JsonTrace(text_of("bind_id.json")).ask(kFlows),
            "post|runA;post|runB;post|runC;post2|run2;");
}

TEST(Cases, EachFlowThatIsLeftOutIsCounted) {
  JsonTrace trace(R"([
    {"ph":"B","name":"open","ts":0,"tid":2},
    {"ph":"X","ts":1,"dur":1,"bind_id":7,"flow_in":true},
    {"ph":"X","ts":3,"dur":9}, {"ph":"s","id":1,"ts":4}, {"ph":"t","id":1,"ts":5},
    {"ph":"f","id":1,"ts":6,"tid":2,"bp":"e"}, {"ph":"f","id":1,"ts":7,"tid":3}])");
  EXPECT_THAT(
      trace.health().skipped,
      ElementsAre(Pair("flows_into_unfinished_slices", 1), Pair("flows_within_one_slice", 1),
                  Pair("flows_without_slice", 1), Pair("flows_without_start", 1)));
}

TEST(Cases, AnExponentLosesNoDigit) {
  EXPECT_EQ(JsonTrace(text_of("exponent_times.json")).ask("select distinct ts, dur from slice"),
            "1700000000000001500|2000;");
  EXPECT_EQ(nanoseconds("-15E-4"), -2);
  EXPECT_EQ(nanoseconds("4e-4"), 0);
  EXPECT_EQ(nanoseconds("5e-9"), 0);
  EXPECT_EQ(nanoseconds("0e999"), 0);
  for (const char* bad : {"", "-", "e1", "1e", "1e16", "1.2.3", "NaN"}) {
    EXPECT_EQ(nanoseconds(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(trace::json::integer("9.007199254740993e15"), 9'007'199'254'740'993);
  EXPECT_EQ(trace::json::integer("1.5"), std::nullopt);
}

TEST(Cases, OneEventALine) {
  const std::string text = text_of("lines.jsonl");
  for (const std::string& file : {text, "\xef\xbb\xbf" + text + "\r\n\r\n"}) {
    JsonTrace trace(file);
    EXPECT_EQ(trace.ask(kSlices), "one|0|5000|0;two|10000|5000|0;");
    EXPECT_THAT(warnings(trace.health()), IsEmpty());
  }
  JsonTrace mended(R"({"args":{"a":")" + std::string(20'000, 'x') + "\n" + text);
  EXPECT_EQ(mended.ask(kSlices), "one|0|5000|0;two|10000|5000|0;");
  EXPECT_THAT(warnings(mended.health()), ElementsAre("skipped 1 damaged event"));
  JsonTrace cut(text.substr(0, text.size() - 5));
  EXPECT_EQ(cut.ask(kSlices), "one|0|5000|0;");
  EXPECT_THAT(warnings(cut.health()), ElementsAre(HasSubstr("cut off")));
}

TEST(Cases, IdsKeepTheirDigitsAndTheirSigns) {
  JsonTrace trace(R"([{"ph":"i","ts":1,"pid":9223372036854775808,"tid":18446744073709551614},
                      {"ph":"i","ts":1,"pid":-1,"tid":-7}])");
  EXPECT_EQ(trace.ask("select pid, tid from thread join process using (upid) where utid > 0"),
            "9223372036854775808|18446744073709551614;-1|-7;");
}

TEST(Cases, TraceCmdsReport) {
  JsonTrace trace(text_of("trace_cmd_report.txt"));
  EXPECT_EQ(trace.ask(kSlices), "load|5012100000000|1000000|0;");
  EXPECT_EQ(trace.ask("select name, ts, dur from sched join thread using (utid) where tid = 412"),
            "worker|5012100800000|500000;");
  EXPECT_THAT(warnings(trace.health()), IsEmpty());
}

TEST(Cases, PerfsScript) {
  JsonTrace trace(R"(
    a b 41 [001] 5.000000001: sched:sched_waking: comm=w:1 pid=7 prio=120 target_cpu=001
    a b 40/41 [001] 5.000000002: sched:sched_switch: a b:41 [120] S ==> w:1:7 [120]
    :-1 -1 [001] 5.000000005: sched:sched_switch: w:1:7 [120] X ==> swapper/1:0 [120])");
  EXPECT_EQ(trace.ask("select name, dur, state from thread_state join thread using (utid) "
                      "where tid = 7 and dur > 0"),
            "w:1|1|R;w:1|3|Running;");
}

TEST(Cases, AFormatThatWeDoNotReadIsNamedWithItsConverter) {
  for (const auto& [start, converter] : std::initializer_list<std::pair<std::string, const char*>>{
           {"\x17\x08\x44tracing6", "trace-cmd report"},
           {"PERFILE2h", "perf script"},
           {"BZh91AY&SY", "bzip2 -d"},
           {std::string(257, '\0') + "ustar", "tar -x"}}) {
    EXPECT_THAT([&] { JsonTrace trace(start + std::string(99, '\0')); },
                ThrowsMessage<Exception>(HasSubstr(converter)));
  }
}

class CoarseClock : public testing::TestWithParam<unsigned> {};

// Slices that may overlap, each written in one of two ways, and then sorted by their times alone.
TEST_P(CoarseClock, EachSliceKeepsItsTimeInAnyOrder) {
  std::mt19937 random(GetParam());
  std::vector<std::string> events;
  std::string expected;
  for (int name = 100; name < 250; ++name) {
    const uint64_t start = random() % 40;
    const uint64_t duration = random() % 3 == 0 ? 0 : random() % 9;
    const auto add = [&](char phase, uint64_t time) {
      events.push_back(fmt::format(R"({{"ph":"{}","name":"{}","ts":{},"dur":{},"tid":{}}})", phase,
                                   name, time, duration, name % 3));
    };
    if (random() % 2 == 0) {
      add('X', start);
    } else {
      add('B', start);
      add('E', start + duration);
    }
    expected += fmt::format("{}|{}|{};", name, start * 1000, duration * 1000);
  }
  std::ranges::shuffle(events, random);
  JsonTrace trace(fmt::format("[{}]", fmt::join(events, ",")));
  EXPECT_EQ(trace.ask("select name, ts, dur from slice order by name"), expected);
  EXPECT_THAT(warnings(trace.health()), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, CoarseClock, testing::Range(0U, 20U));

}  // namespace
}  // namespace jitprobe::test
