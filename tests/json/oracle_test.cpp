// Real traces, and the real Perfetto and Catapult as judges.
#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "tests/json/json_trace.h"
#include "tests/support/command.h"
#include "tests/support/perfetto.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

namespace fs = std::filesystem;

/// Thread 3 is listed late, 4 never, and one idle thread is known only by its id.
constexpr const char* kFuchsia = R"({"type":"fuchsia","events":[
  {"ph":"p","pid":1,"name":"app","sort_index":-1},
  {"ph":"t","pid":1,"tid":2,"name":"a","sort_index":5},
  {"ph":"t","pid":9,"tid":5000000000,"name":"alone"},
  {"ph":"k","ts":10,"cpu":0,"out":{"tid":2,"state":1},"in":{"tid":3}},
  {"ph":"t","pid":1,"tid":3,"name":"b"},
  {"ph":"k","ts":20,"cpu":0,"out":{"tid":3,"state":3},"in":{"tid":2}},
  {"ph":"k","ts":30,"cpu":0,"out":{"tid":2,"state":2},"in":{"tid":6444000001}},
  {"ph":"k","ts":40,"cpu":0,"out":{"tid":6444000001,"state":0},"in":{"tid":4}},
  {"ph":"k","ts":50,"cpu":0,"out":{"tid":4,"state":3},"in":{"tid":5000000000,"prio":3}},
  {"ph":"k","ts":60,"cpu":0,"out":{"tid":5000000000,"state":4},"in":{"tid":3,"prio":0}},
  {"ph":"k","ts":70,"cpu":0,"out":{"tid":3,"state":0,"prio":0},"in":{"tid":2}},
  {"ph":"k","ts":80,"cpu":1,"out":{"tid":4,"state":0},"in":{"tid":3}}]})";

constexpr const char* kSched = "select cpu, ts, dur, title from sched order by cpu, id";
constexpr const char* kStates =
    "select tid, ts, dur, state from thread_state s join thread using (utid) order by tid, s.id";

constexpr const char* kCatapultPage = R"(
  const viewer = await (await fetch("viewer.html")).text();
  const parts = new DOMParser().parseFromString(viewer, "text/html");
  document.body.append(...parts.querySelectorAll("dom-module, body > template, head > template"));
  const script = document.createElement("script");
  script.text = await (await fetch("viewer.js")).text();
  document.head.append(script);
  const model = new tr.Model();
  const options = new tr.importer.ImportOptions();
  options.shiftWorldToZero = options.pruneEmptyContainers = options.showImportWarnings = false;
  new tr.importer.Import(model, options).importTraces([await (await fetch("trace.json")).text()]);
  const ns = (ms) => Math.round(ms * 1e6);
  const rows = (id, slices, name) =>
    slices.map((s) => `${id}|${ns(s.start)}|${ns(s.end) - ns(s.start)}|${name(s)};`).join("");
  const letters = { Running: "Running", Runnable: "R", Stopped: "T", Sleeping: "S", UNKNOWN: "?" };
  document.title =
    Object.values(model.kernel.cpus).map((c) => rows(c.cpuNumber, c.slices, (s) => s.title)).join("") +
    model.getAllThreads().sort((a, b) => a.tid - b.tid)
      .map((t) => rows(t.tid, t.timeSlices ?? [], (s) => letters[s.title] ?? "X")).join("");
)";

void expect_as_in_catapult(const std::string& text) {
  if (!has_perfetto()) GTEST_SKIP() << "Catapult is not installed";
  const TempDir dir;
  for (const auto& file : fs::recursive_directory_iterator(PERFETTO_UI_DIR)) {
    if (file.path().stem() != "catapult_trace_viewer") continue;
    fs::copy_file(file, (dir / "viewer").concat(file.path().extension().string()));
  }
  write_bytes(dir / "page.js", kCatapultPage);
  write_bytes(dir / "trace.json", text);
  const CommandResult page =
      run_command({"node", OPEN_PAGE, "chromium", "--no-sandbox"}, dir.path());
  ASSERT_EQ(page.status, 0) << page.out << page.err;
  JsonTrace trace(text);
  const std::string ours = trace.ask(kSched) + trace.ask(kStates);
  const size_t same = std::ranges::mismatch(ours, page.out).in1 - ours.begin();
  EXPECT_EQ(ours.substr(same, 80), page.out.substr(same, 80)) << "after " << same << " bytes";
}

void expect_as_in_perfetto(const fs::path& file) {
  if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
  // Perfetto makes a slice without duration the parent of the next one at the same time.
  const std::string sql = R"(select
    (select count(*) || ' ' || sum(dur) || ' ' || sum(ts % 1000003 * (depth + 1) + tid + length(s.name))
       from slice s join thread_track t on t.id = track_id join thread using (utid) where dur != 0)
    || ' ' || (select count(*) || ' ' || total(value) from counter)
    as digest)";
  std::string ours = JsonTrace(read_bytes(file)).ask(sql);
  ours.pop_back();
  EXPECT_EQ('"' + ours + "\"\n", perfetto_query(file, sql)) << file;
}

TEST(FuchsiaJson, BuildsSlicesStatesAndTitles) {
  JsonTrace trace(kFuchsia);
  EXPECT_EQ(trace.ask(kSched),
            "0|10000|10000|3;0|20000|10000|app:a;0|40000|10000|4;0|50000|10000|alone;");
  EXPECT_EQ(trace.ask(kStates),
            "2|10000|10000|R;2|20000|10000|Running;2|30000|40000|T;"
            "3|10000|10000|Running;3|20000|60000|S;5000000000|50000|10000|Running;");
  EXPECT_EQ(trace.ask("select t.sort_index, p.sort_index from thread t "
                      "join process p using (upid) where tid = 2"),
            "5|-1;");
}

TEST(FuchsiaJson, AgreesWithCatapult) {
  expect_as_in_catapult(std::string(R"({"traceEvents":[],"systemTraceEvents":)") + kFuchsia + "}");
}

class JsonSamples : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(SAMPLES)) GTEST_SKIP() << "there are no samples";
  }
  static fs::path path(const char* name) { return fs::path(SAMPLES) / name; }
};

TEST_F(JsonSamples, HaveTheirCounts) {
  const auto counts = [](const char* name) {
    return JsonTrace(run_command({"gzip", "-dcf", path(name)}).out)
        .ask(
            "select count(*), (select count(*) from sched), (select count(*) from thread_state) "
            "from slice");
  };
  EXPECT_EQ(counts("chrome_json/x_event_trace.json"), "3477|0|0;");
  EXPECT_EQ(counts("chrome_json/v8_runtime_call_stats.json"), "1305|0|0;");
  EXPECT_EQ(counts("chrome_json/flow.json"), "1625|0|0;");
  EXPECT_EQ(counts("chrome_json/webview.json.gz"), "8701|0|0;");
  EXPECT_EQ(counts("fuchsia/example_benchmark.json"), "2999|7265|14453;");
  EXPECT_EQ(counts("fuchsia/simple_trace.json"), "7|3|0;");
}

TEST_F(JsonSamples, AgreeWithPerfetto) {
  expect_as_in_perfetto(path("chrome_json/x_event_trace.json"));
  expect_as_in_perfetto(path("chrome_json/v8_runtime_call_stats.json"));
  expect_as_in_perfetto(path("chrome_json/flow.json"));
}

// Sources differ: Perfetto keeps the first start of an id that is reused, and takes slice 0 where
// there is no start.
TEST_F(JsonSamples, HaveFlowsThatEndWherePerfettosDo) {
  if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
  const fs::path file = path("chrome_json/flow.json");
  const std::string sql =
      "select b.ts as link from flow "
      "join slice a on a.id = slice_out join slice b on b.id = slice_in";
  const std::string theirs = perfetto_query(file, sql);
  std::istringstream ours(JsonTrace(read_bytes(file)).ask(sql));
  size_t count = 0;
  for (std::string link; std::getline(ours, link, ';'); ++count) {
    EXPECT_NE(theirs.find(link), std::string::npos) << link;
  }
  EXPECT_GT(count, 500);
}

TEST_F(JsonSamples, AgreeWithCatapult) {
  expect_as_in_catapult(read_bytes(path("fuchsia/example_benchmark.json")));
}

}  // namespace
}  // namespace jitprobe::test
