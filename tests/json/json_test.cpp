#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "tests/json/json_trace.h"
#include "trace/import/json/splitter.h"
#include "trace/import/timeline.h"

namespace jitprobe::test {
namespace {

using namespace trace;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;

constexpr const char* kSlices = "select name, ts, dur, depth from slice order by ts, depth, name";
constexpr const char* kTwoEvents =
    R"({"ph":"X","name":"a\"]}","ts":1,"dur":2,"pid":1,"tid":2},{"ph":"i","name":"b","ts":9})";
constexpr const char* kTwoSlices = "a\"]}|1000|2000|0;b|9000|0|0;";

TEST(ChromeJson, SortsAndNestsSlices) {
  JsonTrace trace(R"([
    {"ph":"E","ts":50,"args":{"late":1}},
    {"ph":"X","name":"child","ts":10,"dur":5},
    {"ph":"X","name":"parent","ts":10,"dur":20},
    {"ph":"X","name":"overlaps","ts":25,"dur":10},
    {"ph":"X","name":"next","ts":30,"dur":1},
    {"ph":"B","name":"outer","ts":0.0015},
    {"ph":"E","ts":60},
    {"ph":"X","name":"open","ts":1700000000000000.001}])");
  EXPECT_EQ(trace.ask(kSlices),
            "outer|2|49998|0;parent|10000|20000|1;child|10000|5000|2;overlaps|25000|10000|0;"
            "next|30000|1000|1;open|1700000000000000001|-1|0;");
  EXPECT_EQ(trace.ask("select value from stats where name = 'ends_without_begin'"), "1;");
}

TEST(ChromeJson, KeepsBeginsAndEndsAtTheEdgesOfCompleteSlices) {
  JsonTrace trace(R"([
    {"ph":"B","name":"a","ts":0}, {"ph":"X","name":"b","ts":1,"dur":4}, {"ph":"B","name":"c","ts":2},
    {"ph":"E","ts":5}, {"ph":"X","name":"d","ts":5,"dur":1},
    {"ph":"X","name":"e","ts":9,"dur":0}, {"ph":"E","ts":9}, {"ph":"X","name":"f","ts":9,"dur":2}])");
  EXPECT_EQ(trace.ask(kSlices),
            "a|0|9000|0;b|1000|4000|1;c|2000|3000|2;d|5000|1000|1;f|9000|2000|0;e|9000|0|1;");
  EXPECT_THAT(warnings(trace.health()), IsEmpty());
}

TEST(ChromeJson, HasArgumentsCountersAndLateNames) {
  JsonTrace trace(R"([
    {"ph":"i","ts":1,"pid":"7","tid":"gpu",
     "args":{"a":{"b":[true,null,"x"]},"big":18446744073709551615,"r":1.5,"n":NaN}},
    {"ph":"C","name":"heap","ts":"2","pid":7,"args":{"used":"3","free":4.5,"unit":"MB"}},
    {"ph":"M","name":"process_name","pid":7,"args":{"name":"node"}},
    {"ph":"M","name":"process_sort_index","pid":7,"args":{"sort_index":-2}},
    {"ph":"O","ts":3}])");
  EXPECT_EQ(trace.ask("select key, display_value from args order by key"),
            "args.a.b[0]|true;args.a.b[1]|NULL;args.a.b[2]|x;args.big|18446744073709551615;"
            "args.n|nan;args.r|1.5;");
  EXPECT_EQ(trace.ask("select name, ts, '' || value from counter "
                      "join process_counter_track t on t.id = track_id"),
            "heap used|2000|3.0;heap free|2000|4.5;");
  EXPECT_EQ(trace.ask("select t.name, p.name, p.sort_index from thread t "
                      "join process p using (upid) where pid = 7"),
            "gpu|node|-2;");
  EXPECT_THAT(trace.health().skipped,
              ElementsAre(Pair("json_counters_without_number", 1), Pair("json_object_events", 1)));
}

TEST(ChromeJson, PairsAsyncEventsById) {
  JsonTrace trace(R"([
    {"ph":"b","name":"get","id":1,"ts":1}, {"ph":"b","name":"get","id":2,"ts":2},
    {"ph":"n","name":"step","id":1,"ts":3}, {"ph":"e","name":"get","id":"1","ts":4,"pid":5},
    {"ph":"S","name":"old","id2":{"local":1},"ts":5}, {"ph":"F","name":"old","id2":{"local":1},"ts":6},
    {"ph":"e","name":"get","id":2,"ts":9}])");
  EXPECT_EQ(trace.ask(kSlices), "get|1000|3000|0;get|2000|7000|0;step|3000|0|1;old|5000|1000|0;");
}

TEST(ChromeJson, BindsFlowsToSlices) {
  JsonTrace trace(R"([
    {"ph":"X","name":"early","ts":0,"dur":20,"tid":2}, {"ph":"X","name":"from","ts":5,"dur":30,"tid":1},
    {"ph":"s","id":1,"ts":6,"tid":1}, {"ph":"t","id":1,"ts":7,"tid":2}, {"ph":"f","id":1,"ts":8,"tid":3},
    {"ph":"X","name":"next","ts":9,"dur":1,"tid":3,"bind_id":"0x1","flow_out":true},
    {"ph":"X","name":"last","ts":40,"dur":1,"tid":3,"bind_id":"0x1","flow_in":true}])");
  EXPECT_EQ(trace.ask("select a.name, b.name from flow join slice a on a.id = slice_out "
                      "join slice b on b.id = slice_in order by 1"),
            "early|next;from|early;next|last;");
}

TEST(ChromeJson, ReadsSystraceTextBesideItsEvents) {
  JsonTrace trace(R"({"traceEvents":[{"ph":"X","name":"js","ts":1000001,"dur":1,"pid":7,"tid":7}],)"
                  R"("systemTraceEvents":"# tracer: nop\n)"
                  R"( app-7 [000] .... 1.000000: tracing_mark_write: B|7|\"draw\"\n)"
                  R"( app-7 [000] .... 1.000005: tracing_mark_write: E|7\n"})");
  EXPECT_EQ(trace.ask(kSlices), "\"draw\"|1000000000|5000|0;js|1000001000|1000|1;");
}

TEST(ChromeJson, ReadsFilesAsPeopleHaveThem) {
  const std::string events = kTwoEvents;
  for (const std::string& text : {
           "[" + events + "]",
           "[" + events + ",\n",
           "[" + events + ",{}]",
           "\xef\xbb\xbf[\r\n" + events + "\r\n]\r\n",
           "[INFO] tracing\n{\"other\":{\"events\":[1]},\"n\":1,\"traceEvents\":[" + events + "]}",
       }) {
    JsonTrace trace(text);
    EXPECT_EQ(trace.ask(kSlices), kTwoSlices) << text;
    EXPECT_THAT(warnings(trace.health()), IsEmpty()) << text;
  }
}

TEST(ChromeJson, MendsStringsAndCountsDamagedEvents) {
  JsonTrace trace(
      "[{\"ph\":\"i\",\"ts\":1,\"name\":\"a\xff\\ud800\tC:\\x\\ud83d\\ude00\"},{\"ph\" 1},7,"
      "{\"ph\":\"i\",\"ts\":1e300}]");
  EXPECT_EQ(trace.ask("select name from slice"), "a\ufffd\ufffd\tC:\\x\U0001f600;");
  EXPECT_EQ(trace.health()[Stat::damaged_events], 3);
}

TEST(ChromeJson, KeepsTheCompleteEventsOfACutFile) {
  const std::string text = std::string(R"({"traceEvents":[)") + kTwoEvents + "]}";
  const size_t first_end = text.find("},{") + 1;
  for (size_t size = first_end; size < text.size(); ++size) {
    JsonTrace trace(text.substr(0, size));
    EXPECT_EQ(trace.health().events, size < text.size() - 2 ? 1 : 2) << size;
    EXPECT_THAT(warnings(trace.health()), ElementsAre(HasSubstr("cut off")));
  }
}

TEST(ChromeJson, IsSplitAlikeWhereverItIsCut) {
  struct Records : json::Splitter::Listener {
    void on_record(json::Section /*section*/, std::string_view text) override {
      all.emplace_back(text);
    }
    std::vector<std::string> all;
  };
  const std::string_view text =
      R"({"x":1,"traceEvents":[{"a":"\\"},{"b":["\"}"]}],"systemTraceEvents":"a\\n\nb"})";
  for (size_t piece = 1; piece <= text.size(); ++piece) {
    Records records;
    Health health;
    json::Splitter splitter(records, health);
    for (size_t i = 0; i < text.size(); i += piece) splitter.parse(text.substr(i, piece));
    splitter.finish();
    EXPECT_THAT(records.all, ElementsAre(R"({"a":"\\"})", R"({"b":["\"}"]})", R"(a\\n\n)", "b"));
    EXPECT_FALSE(health.cut_off);
  }
}

TEST(ChromeJson, RefusesWhatIsNoTrace) {
  const auto expect_refusal = [](const std::string& text, const char* cause) {
    EXPECT_THAT([&] { JsonTrace trace(text); }, ThrowsMessage<Exception>(HasSubstr(cause)));
  };
  expect_refusal(R"({"name":"a package"})", "not a trace");
  expect_refusal(R"([{"name":"a row"}])", "no trace event");
}

TEST(Timeline, GivesTheSameSlicesInAnyOrderAndWhenStreamed) {
  struct Durations : Sink {
    void on_track_event(const TrackEvent& event) override {
      EXPECT_LE(std::exchange(now, event.time), event.time);
      std::vector<int64_t>& stack = open[event.track->index];
      if (event.phase == Phase::begin) return stack.push_back(event.time);
      slices.emplace_back(stack.back(), event.time - stack.back());
      stack.pop_back();
    }
    int64_t now = 0;
    std::map<uint32_t, std::vector<int64_t>> open;
    std::vector<std::pair<int64_t, int64_t>> slices;
  };
  std::mt19937 random(1);
  std::vector<std::pair<int64_t, int64_t>> slices(2000);
  for (auto& slice : slices) slice = {random() % 1000, random() % 40};
  for (const auto order : {Timeline::Order::any, Timeline::Order::by_time}) {
    Durations sink;
    Timeline timeline(sink, order);
    const Track& track = timeline.track(timeline.thread(1, 2));
    for (const auto& [time, duration] : slices) {
      timeline.add_complete({.time = time, .track = &track}, duration);
    }
    EXPECT_THAT(warnings(timeline.finish()), IsEmpty());
    std::ranges::sort(slices);
    std::ranges::sort(sink.slices);
    EXPECT_EQ(sink.slices, slices);
  }
}

}  // namespace
}  // namespace jitprobe::test
