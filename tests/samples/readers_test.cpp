// Samples in each of our readers, and each export in its own.
#include "tests/samples/sampled_test.h"
#include "tests/support/perfetto.h"

namespace jitprobe::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class SampleReaders : public Sampled {
 protected:
  void SetUp() override {
    Sampled::SetUp();
    if (!IsSkipped()) record({PLANTED, "registered"});
  }

  void convert(const std::string& format) const {
    const CommandResult run = jitprobe({"convert", "trace.jpt", "-o", "out", "--to", format});
    ASSERT_EQ(run.status, 0) << run.err;
  }

  std::string samples_in(const std::string& function) const {
    const std::string text =
        rows("select samples from function_total where name = '" + function + "'");
    return text.substr(0, text.size() - 1);
  }
};

TEST_F(SampleReaders, Perfetto) {
  if (!has_perfetto()) GTEST_SKIP() << "./dev test installs Perfetto";
  convert("perfetto");
  const std::string sql = R"(
      select (select count(*) || ' ' || min(ts) || ' ' || count(distinct tid) || ' ' || sum(depth)
              from perf_sample join thread using (utid)
              join stack_profile_callsite c on c.id = callsite_id) || ' ' ||
             (select count(*) || ' ' || sum(f.rel_pc % 4096) || ' ' || min(caller.name) || ' ' || min(m.name)
              from perf_sample join stack_profile_callsite c on c.id = callsite_id
              join stack_profile_frame f on f.id = c.frame_id
              join stack_profile_callsite p on p.id = c.parent_id
              join stack_profile_frame caller on caller.id = p.frame_id
              join stack_profile_mapping m on m.id = caller.mapping
              where f.name = 'sixty') || ' ' ||
             (select count(*) from slice) || ' ' ||
             (select count(*) from stats where value > 0 and severity != 'info'))";
  std::string theirs = perfetto_query(dir / "out", sql);
  std::string ours = rows(sql);
  for (std::string* text : {&theirs, &ours})
    std::erase_if(*text, [](char c) { return c == '"' || c == '\n'; });
  EXPECT_EQ(theirs, ours);
  EXPECT_THAT(ours, HasSubstr("planted"));
}

TEST_F(SampleReaders, Pprof) {
  const char* pprof = std::getenv("JITPROBE_PPROF");
  if (pprof == nullptr) GTEST_SKIP() << "./dev test fetches pprof, with micromamba";
  convert("pprof");
  const CommandResult top =
      run_command({pprof, "-symbolize=none", "-sample_index=samples", "-top", "out"}, dir.path());
  EXPECT_THAT(top.out, ContainsRegex("cum%\n +" + samples_in("sixty") + " [^\n]* sixty\n +" +
                                     samples_in("thirty") + " [^\n]* thirty\n.* main\n"))
      << top.err;
}

TEST_F(SampleReaders, FirefoxProfiler) {
  const char* package = std::getenv("JITPROBE_FIREFOX_PROFILER");
  const char* node = std::getenv("JITPROBE_NEW_NODE");
  if (package == nullptr || node == nullptr)
    GTEST_SKIP() << "./dev test fetches the profiler's command";
  convert("firefox");
  const CommandResult run = shell("export PROFILER_CLI_SESSION_DIR=$PWD/sessions; pq() { " +
                                  std::string(node) + " " + package +
                                  "/../../.bin/profiler-cli \"$@\"; }; pq load out && pq thread "
                                  "select t-0 && pq thread functions && "
                                  "pq thread markers; pq stop");
  std::string plain = run.out;
  std::erase(plain, ',');
  EXPECT_THAT(plain, AllOf(ContainsRegex("sixty[^\n]*self: " + samples_in("sixty") + " "),
                           HasSubstr("ROI")))
      << run.err;
}

TEST_F(SampleReaders, FormatsWithoutSamplesGetInstants) {
  for (const char* format : {"json", "systrace"}) {
    convert(format);
    EXPECT_EQ(rows("select count(*) from slice where name = 'thirty' and dur = 0", "out"),
              samples_in("thirty") + "\n");
  }
}

TEST_F(SampleReaders, AWindowAndAMergeKeepTheirSamples) {
  ASSERT_EQ(shell("\"$0\" convert trace.jpt trace.jpt --until 100ms -o out --to json").status, 0);
  const std::string printed =
      jitprobe({"print", "trace.jpt", "--site", "sample", "--until", "100ms"}).out;
  EXPECT_THAT(printed, ContainsRegex("  sample sixty \\+0x[0-9a-f]+  from "));
  EXPECT_EQ(rows("select count(*) / 2 from slice where category = 'sample'", "out"),
            std::to_string(std::ranges::count(printed, '\n')) + "\n");
}

TEST_F(SampleReaders, SqlHasRegistersAndListings) {
  EXPECT_EQ(rows(R"(
      select value from sample_register where name = 'rsi' group by 1 order by count(*) desc limit 1)"),
            "42\n");
  EXPECT_EQ(rows("select sum(samples) from code, disassembly(code.id) where name = 'ten'"),
            samples_in("ten") + "\n");
  EXPECT_THAT(
      jitprobe({"metrics", "trace.jpt", "samples"}).out,
      ContainsRegex("kinds.*generated.*functions_by_self.*sixty.*callers.*sixty +planted::rounds"));
}

TEST_F(SampleReaders, APipeReadsTheSame) {
  EXPECT_EQ(shell("cat trace.jpt | \"$0\" report -").out, report());
}

TEST_F(CliTest, PprofRefusesATraceWithoutSamples) {
  jitprobe({"record", "--", "true"});
  EXPECT_THAT(jitprobe({"convert", "trace.jpt", "-o", "out.pprof"}).err,
              HasSubstr("record with --sample"));
  EXPECT_FALSE(exists(dir / "out.pprof"));
}

using CpuProfile = Sampled;

TEST_F(CpuProfile, FromNode) {
  ASSERT_EQ(shell("node --cpu-prof --cpu-prof-interval 250 --cpu-prof-name p " PROGRAMS "split.js")
                .status,
            0);
  EXPECT_EQ(
      rows("select count(*) from perf_sample join stack_profile_callsite c on c.id = callsite_id "
           "join stack_profile_frame f on f.id = frame_id where name glob 'sixty "
           "file://*/split.js:5:15'",
           "p"),
      shell("node -p 'const { nodes, samples } = JSON.parse(fs.readFileSync(`p`)); "
            "samples.filter((id) => nodes.find((n) => n.id == id).callFrame.functionName == "
            "`sixty`).length'")
          .out);
  EXPECT_THAT(jitprobe({"report", "p"}).out,
              ContainsRegex("Functions[^\n]*\n[^\n]*sixty split.js:5:15\n +from rounds"));
}

TEST_F(CpuProfile, SamplesLastUntilTheNextInTime) {
  write_bytes(dir / "p",
              "\xef\xbb\xbf"
              R"json({
      "endTime": 1100, "nodes": [
        {"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2, 4]},
        {"id": 2, "callFrame": {"functionName": "", "url": "a.js", "lineNumber": 0, "columnNumber": 4}},
        {"id": 3, "callFrame": {"functionName": "(garbage collector)", "lineNumber": -1}, "parent": 2},
        {"id": 4, "callFrame": {"functionName": "(idle)"}}],
      "samples": [2, 4, 3, 9], "startTime": 1000, "timeDeltas": [10, 50, -30, 60]})json");
  EXPECT_EQ(rows("select name, kind, self_dur, total_dur from function_total order by 1", "p"),
            "(anonymous) a.js:1:5,generated,20000,50000\n(garbage collector),engine,30000,30000\n");
  EXPECT_EQ(rows("select value from stats where name = 'damaged_events'", "p"), "1\n");
}

}  // namespace
}  // namespace jitprobe::test
