// Every sample, row by row against Perfetto. Each row that only one side has must have its reason.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "tests/support/command.h"
#include "tests/support/perfetto.h"

namespace jitprobe::test {
namespace {

namespace fs = std::filesystem;

struct Difference {
  const char* rows;  ///< a pattern
  size_t only_ours;
  size_t only_theirs;
  const char* reason;
};

struct Compared {
  const char* file;
  std::vector<Difference> differences;
  /// Perfetto reads the seconds of a line of text as a double, and so is off by a nanosecond.
  int resolution = 1;
};

std::ostream& operator<<(std::ostream& out, const Compared& sample) { return out << sample.file; }

constexpr const char* kReusedId = "an id that is used again has its latest start, not its first";
constexpr const char* kOldAsync = "Perfetto 47 skips the old async events, S to F";
constexpr const char* kInterrupts = "Perfetto 47 makes no slices of interrupts in text";
constexpr const char* kBinder = "we don't import binder, and count it";

std::vector<Compared> compared() {
  return {
      {"chrome_json/flow.json",
       {{"^flow", 576, 844,
         "Perfetto keeps the first start of an id, and takes slice 0 if it has none"}}},
      {"chrome_json/v8_runtime_call_stats.json", {}},
      {"chrome_json/webview.json.gz",
       {{"^flow", 12, 12, kReusedId},
        {"^slice .* @-$", 5, 0, kOldAsync},
        {"^slice [0-9]+ -1 ", 1, 0, "we keep an X without a duration, as unfinished"}}},
      {"chrome_json/x_event_trace.json", {{"^slice .* @-$", 177, 0, kOldAsync}}},
      {"perfetto/api32_startup_warm.perfetto-trace",
       {{"binder", 0, 2796, kBinder},
        {"^slice .*fence", 0, 71, "we don't import DMA fences, and count them"},
        {"^(slice [0-9]+ -?[0-9]+ [0-9]+ @-|flow [0-9 ]+>[0-9 ]+)$", 0, 38,
         "we don't import the frame timeline, and count it"},
        {" 5574 .* @2884$", 1, 1, "Perfetto gives a slice without a name one of its own"},
        {"^counter ", 0, 7789, "we don't import memory, clocks, power or GPUs, and count them"}}},
      {"perfetto/chrome_page_loads.pftrace",
       {{"^flow .*URLLoader", 30, 30, kReusedId},
        {"^flow .*LatencyInfo", 44, 0, "we join the steps of a flow whose start is not there"},
        {"^slice .* @-$", 80, 80, "Perfetto leaves these steps of navigations unfinished"}}},
      {"rawtrace/linux_small.expected.txt", {{"^slice .* @-$", 76, 0, kInterrupts}}, 1000},
      {"systrace/android_systrace.txt",
       {{"^sched", 58, 0, "Perfetto reads no lines that were cut out of a script"}},
       1000},
      {"systrace/compressed_atrace_data.txt", {}, 1000},
      {"systrace/htrace.zip",
       {{"^slice .* @-$", 20, 0, "old OpenHarmony has a space for the bar of an async marker"}},
       1000},
      {"systrace/ut_bytrace_input_full.txt",
       {{"binder", 0, 3, kBinder},
        {" RCU @-$", 3, 0, kInterrupts},
        {"^sched", 2, 1, "Perfetto drops a last line that has no newline"}},
       1000},
  };
}

/// Perfetto has no importer for these. Their judges are Catapult and the kernel's own text.
bool is_refused_by_perfetto(const std::string& file) {
  return file.starts_with("fuchsia/") || file.ends_with(".htrace") || file.ends_with(".sys") ||
         file == "rawtrace/rawtrace.data";
}

std::string rows_query(int resolution) {
  const std::string span = fmt::format(
      "((ts + {1}) / {0}) || ' ' || "
      "case when dur < 0 then -1 else (ts + dur + {1}) / {0} - (ts + {1}) / {0} end",
      resolution, resolution / 2);
  return fmt::format(R"(
      select 'slice ' || {0} || ' ' || coalesce(s.name, '') || ' @' || coalesce(tid, '-') as row
      from slice s left join thread_track t on t.id = track_id left join thread using (utid)
      union all
      select 'flow ' || a.ts || ' ' || coalesce(a.name, '') || ' > ' || b.ts || ' ' || coalesce(b.name, '')
      from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
      union all
      select 'counter ' || ((ts + {2}) / {1}) || ' ' || cast(value as int) || ' ' || coalesce(name, '')
      from counter join counter_track t on t.id = track_id
      union all
      select 'sched ' || {0} || ' ' || cpu || ' ' || tid || ' ' || coalesce(end_state, '')
      from sched join thread using (utid))",
                     span, resolution, resolution / 2);
}

std::multiset<std::string> rows_in(std::string csv) {
  std::erase(csv, '"');
  std::multiset<std::string> rows;
  std::istringstream lines(csv);
  for (std::string line; std::getline(lines, line);) rows.insert(line);
  return rows;
}

class EachSample : public testing::TestWithParam<Compared> {};

TEST_P(EachSample, DiffersFromPerfettoOnlyForAReason) {
  const fs::path file = fs::path(SAMPLES_DIR) / GetParam().file;
  if (!fs::exists(SAMPLES_DIR)) GTEST_SKIP() << "there are no samples";
  if (!has_perfetto()) GTEST_SKIP() << "Perfetto is not installed";
  const std::string sql = rows_query(GetParam().resolution);
  const std::string csv =
      run_command({JITPROBE_COMMAND, "query", file, sql, "--format", "csv"}).out;
  const auto ours = rows_in(csv.substr(csv.find('\n') + 1));
  const auto theirs = rows_in(perfetto_query(file, sql));
  ASSERT_FALSE(ours.empty());

  std::vector<std::string> only_ours;
  std::vector<std::string> only_theirs;
  std::ranges::set_difference(ours, theirs, std::back_inserter(only_ours));
  std::ranges::set_difference(theirs, ours, std::back_inserter(only_theirs));
  for (const Difference& known : GetParam().differences) {
    const auto explains =
        testing::Matches(testing::Matcher<const std::string&>(testing::ContainsRegex(known.rows)));
    EXPECT_EQ(std::erase_if(only_ours, explains), known.only_ours) << known.reason;
    EXPECT_EQ(std::erase_if(only_theirs, explains), known.only_theirs) << known.reason;
  }
  EXPECT_THAT(only_ours, testing::IsEmpty());
  EXPECT_THAT(only_theirs, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Samples, EachSample, testing::ValuesIn(compared()));

TEST(Samples, AreAllComparedIfPerfettoReadsThem) {
  if (!fs::exists(SAMPLES_DIR)) GTEST_SKIP() << "there are no samples";
  for (const auto& entry : fs::recursive_directory_iterator(SAMPLES_DIR)) {
    const std::string file = entry.path().lexically_relative(SAMPLES_DIR);
    if (entry.is_directory() || file.ends_with(".md") || is_refused_by_perfetto(file)) continue;
    EXPECT_EQ(std::ranges::count(compared(), file, &Compared::file), 1) << file;
  }
}

}  // namespace
}  // namespace jitprobe::test
