// Perfetto's protobuf, the wrappers around it, and several traces on one timeline.
#include "tests/support/perfetto.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/cli/cli_test.h"
#include "tests/perfetto/packet_writer.h"
#include "tests/support/trace_builder.h"
#include "trace/import/importer.h"
#include "wasm_markers/v8/support.h"

namespace jitprobe::test {
namespace {

using namespace packets;
using std::string;
using std::to_string;
using testing::HasSubstr;

constexpr const char* kInternedEvents = "2500 f debug.a.b[0];4500 old;5500 ;6500 ;6500 c=7;";

class Log : public trace::Sink {
 public:
  void on_track_event(const trace::TrackEvent& source) override {
    text += to_string(source.time) + " " + string(source.name);
    for (const trace::Argument& argument : source.arguments) text += " " + string(argument.key);
    text += ";";
  }
  void on_counter(int64_t time, const trace::Track& track, double value) override {
    text += to_string(time) + " " + track.name + "=" + to_string(static_cast<int>(value)) + ";";
  }
  void on_end(const trace::Health& health) override {
    for (const string& line : warnings(health)) text += line;
  }

  string text;
};

string log_of(std::string_view bytes, size_t piece_size = 4096) {
  Log log;
  try {
    const auto importer = trace::make_importer(log);
    for (size_t at = 0; at < bytes.size(); at += piece_size) {
      importer->parse(std::as_bytes(std::span(bytes.substr(at, piece_size))));
    }
    importer->finish();
  } catch (const trace::Refusal& refusal) {
    return string("refused: ") + refusal.what();
  }
  return log.text;
}

TEST(Wrappers, ChangeNothingHoweverTheBytesAreCut) {
  std::mt19937 random(1);
  string noise;
  while (noise.size() < 2 * trace::kStartSize) noise += static_cast<char>(random());
  const string plain = packet(field(36, noise)) + interned_trace();
  for (const string& bytes : {
           plain,
           field(1, field(50, deflated(plain, kZlib))),
           deflated(plain, kZlib),
           deflated(plain.substr(0, 99), kGzip) + deflated(plain.substr(99), kGzip) + '\0',
           zip(zip_member("UTF-16", "\xff\xfe", true) + zip_member("t", plain, false)),
           deflated(zip(zip_member("t", deflated(plain, kGzip), true)), kZlib),
       }) {
    for (const size_t size : {1, 7, 1 << 20}) EXPECT_EQ(log_of(bytes, size), kInternedEvents);
  }
}

TEST(Wrappers, ReadWhatZstdWrites) {
  const TempDir dir;
  const auto packed = [&](const char* program, const string& bytes) {
    write_bytes(dir / "in", bytes);
    return run_command({program, "-qc", dir / "in"}).out;
  };
  const string plain = interned_trace();
  const string whole = packed("zstd", plain);
  for (const string& bytes : {
           whole,
           packed("pzstd", plain),
           packed("zstd", plain.substr(0, 9)) + packed("pzstd", plain.substr(9)),
           field(1, field(133, whole)),
           zip(zip_member("t", whole, true)),
       }) {
    for (const size_t size : {1, 1 << 20}) EXPECT_EQ(log_of(bytes, size), kInternedEvents);
  }
  EXPECT_THAT(log_of(whole.substr(0, whole.size() - 2)), HasSubstr("cut off"));
  EXPECT_THAT(log_of(whole.substr(0, whole.size() - 2) + "xx"), HasSubstr("is damaged"));
}

TEST(Wrappers, NameWhatIsWrong) {
  const string bytes = deflated(interned_trace(), kGzip);
  EXPECT_THAT(log_of(bytes.substr(0, bytes.size() - 4)), HasSubstr("c=7;the trace was cut off"));
  EXPECT_THAT(log_of(bytes + "more"), HasSubstr("what follows the compressed data"));
  EXPECT_THAT(log_of(zip(zip_member("a", bytes, true) + zip_member("b", bytes, true))),
              HasSubstr("first trace was read, not b"));
  EXPECT_THAT(log_of(zip(zip_member("a", "hello", true))), HasSubstr("Perfetto protobuf"));
  EXPECT_THAT(log_of(bytes.substr(0, bytes.size() - 8) + "12345678"), HasSubstr("is damaged"));
}

TEST(Packets, ThatAreWholeSurviveACut) {
  const string last = event(1, number(9, 3));
  for (size_t size = 1; size < last.size(); ++size) {
    EXPECT_THAT(log_of(interned_trace() + last.substr(0, size)),
                HasSubstr(kInternedEvents + string("the trace was cut off")));
  }
}

TEST(Packets, AfterALossAreReported) {
  EXPECT_THAT(log_of(interned_trace() + packet(number(42, 1) + number(13, 2))),
              HasSubstr("the recorder dropped packets 1 time"));
}

TEST(Packets, WithRandomDamageGiveOneResult) {
  std::mt19937 random(2);
  for (int i = 0; i < 500; ++i) {
    string bytes = interned_trace();
    for (int j = 0; j < 3; ++j) bytes[random() % bytes.size()] = static_cast<char>(random());
    EXPECT_EQ(log_of(bytes, 1), log_of(bytes));
  }
}

class Imported : public CliTest {
 protected:
  /// The rows, without the header.
  string rows(const string& file, const string& sql) const {
    const CommandResult result = jitprobe({"query", file, sql, "--format", "csv"});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out.substr(result.out.find('\n') + 1);
  }

  void write_probes() const {
    TraceBuilder trace;
    trace.header().realtime_offset_ns = 1'700'000'000'000'000'000;
    trace.header().boottime_offset_ns = 5000;
    trace.define({rax_site(1, "probe")});
    trace.events(7, 1000).hit(1, 1100, {5}).hit(1, 1300, {6});
    write_bytes(dir / "a.jpt", trace.bytes());
  }
};

TEST_F(Imported, SchedulingJoinsPlainAndCompactEvents) {
  const string compact = field(5, "a") + field(1, varint(200) + varint(100)) + field(2, "\1\2") +
                         field(3, "\6\5") + field(4, "xx") + field(6, string(2, 0));
  const string plain = number(1, 100) + field(4, field(5, "a") + number(6, 5));
  const string marker = number(1, 150) + number(2, 5) + field(3, field(2, "B|4|work\n"));
  write_bytes(dir / "t", packet(field(1, field(4, compact) + field(2, plain) + field(2, marker))) +
                             packet(field(2, field(2, number(1, 6) + number(3, 9)))));
  EXPECT_EQ(rows("t",
                 "select ts, tid, pid, end_state from sched join thread using (utid) "
                 "join process using (upid) where ts < 300"),
            "100,5,4,S\n200,6,9,D\n");
  EXPECT_EQ(rows("t", "select ts, name from slice"), "150,work\n");
}

TEST_F(Imported, OneBoundFlowReachesManySlices) {
  string bytes = thread_track(1, 2);
  for (uint64_t time = 1; const uint64_t direction : {1, 2, 2, 1, 3, 1}) {
    const string legacy = number(2, 'I') + number(8, 77) + number(13, direction);
    bytes += event(time++, field(6, legacy));
  }
  write_bytes(dir / "in", bytes);
  EXPECT_EQ(rows("in", "select slice_out, slice_in from flow"), "2,3\n2,4\n4,5\n");
}

TEST_F(Imported, ExportReadsBackTheSame) {
  write_bytes(dir / "t", interned_trace());
  ASSERT_EQ(jitprobe({"convert", "t", "-o", "again"}).status, 0);
  for (const char* file : {"t", "again"}) {
    EXPECT_EQ(rows(file,
                   "select ts, dur, name, key, int_value from slice "
                   "left join args using (arg_set_id)"),
              "2500,4000,f,debug.a.b[0],5\n4500,1000,old,,\n");
  }
}

TEST_F(Imported, TracesShareAClockAndAThread) {
  write_probes();
  const string snapshot =
      clock_at(1, 1'700'000'000'000'000'000) + clock_at(3, 0) + clock_at(6, 5000);
  write_bytes(dir / "b", packet(field(6, snapshot)) + thread_track(100, 7) +
                             event(6200, number(9, 3) + number(11, 2) + field(23, "other")));
  const CommandResult result = shell("$0 convert - a.jpt -o both < b");
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(rows("both",
                 "select ts, s.name, tid, int_value from slice s join thread_track t on t.id = "
                 "track_id join thread using (utid) left join args using (arg_set_id) order by ts"),
            "1100,probe,7,5\n1200,other,7,\n1300,probe,7,6\n");
}

TEST_F(Imported, UnrelatedClocksAreNamed) {
  write_probes();
  write_bytes(dir / "b", event(99'000'000'000, number(9, 3)));
  EXPECT_THAT(jitprobe({"convert", "a.jpt", "b", "-o", "both"}).err,
              HasSubstr("the clocks of b and a.jpt can't be related"));
  EXPECT_THAT(jitprobe({"convert", "a.jpt", "gone", "-o", "none"}).err, HasSubstr("read gone"));
  EXPECT_FALSE(std::filesystem::exists(dir / "none"));
}

TEST_F(Imported, NodesEventsEncloseOurMarks) {
  if (!v8::kCapturesMarks) GTEST_SKIP() << "marks are captured on x86-64 only";
  write_bytes(dir / "run.js", R"(
    const marks = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("m.wasm")));
    const pause = () => { for (const end = performance.now() + 1; performance.now() < end;); };
    console.time("outer"); pause(); marks.exports.f0(); pause(); console.timeEnd("outer");)");
  const CommandResult result = shell(
      "$0 wasm markers inner=1 -o m.wasm && "
      "$0 record -o a.jpt -- node --trace-event-categories v8,node.console run.js && "
      "$0 convert a.jpt node_trace.1.log -o both");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, testing::Not(HasSubstr("can't be related")));
  EXPECT_EQ(rows("both",
                 "select count(*) from slice o, slice i where o.name = 'time::outer' and "
                 "i.name = 'inner' and i.ts between o.ts and o.ts + o.dur"),
            "1\n");
  EXPECT_EQ(rows("both", "select count(*) from process where pid > 0"), "1\n");
}

class Sample : public Imported {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(SAMPLES_DIR)) GTEST_SKIP() << "there are no samples";
  }

  static constexpr const char* kChrome = SAMPLES_DIR "/perfetto/chrome_page_loads.pftrace";
  static constexpr const char* kAndroid = SAMPLES_DIR "/perfetto/api32_startup_warm.perfetto-trace";
};

TEST_F(Sample, HasItsCounts) {
  EXPECT_EQ(rows(kChrome, "select count(*) from slice"), "25192\n");
  EXPECT_EQ(rows(kAndroid, "select count(*) from sched where utid != 0"), "8100\n");
  for (const char* file : {"/systrace/htrace.zip", "/systrace/zlib.htrace"}) {
    EXPECT_EQ(rows(SAMPLES_DIR + string(file),
                   "select count(*), sum(max(dur, 0)) from slice "
                   "join thread_track on thread_track.id = track_id"),
              "3052,8095097000\n");
  }
}

}  // namespace
}  // namespace jitprobe::test
