#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "tests/openharmony/small_files.h"
#include "tests/support/memory_file.h"
#include "trace/export/exporter.h"
#include "trace/import/importer.h"

namespace jitprobe::test::rawtrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;
using trace::Stat;

struct Result : trace::Sink {
  bool takes_kernel_events() const override { return as_text; }
  void on_kernel_event(const trace::KernelEvent& event) override {
    std::ostringstream text;
    text << event.time << " [" << event.cpu << "] " << event.comm << "-" << event.tid << "/"
         << event.tgid.value_or(0) << " " << event.name << ": " << event.body;
    events.push_back(text.str());
    ++counts[std::string(event.name)];
  }
  void on_switch(const trace::ContextSwitch& /*change*/) override { ++switches; }

  bool as_text = true;
  std::vector<std::string> events;
  std::map<std::string, int> counts;
  int switches = 0;
  trace::Health health;
};

constexpr size_t kAsFile = SIZE_MAX;

trace::Health feed(trace::Sink& sink, std::string_view bytes, size_t piece) {
  const MemoryFile file(bytes);
  const auto importer = trace::make_importer(sink, {.file = piece == kAsFile ? &file : nullptr});
  for (; !bytes.empty(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
    importer->parse(std::as_bytes(std::span(bytes.substr(0, piece))));
  }
  return importer->finish();
}

Result imported(std::string_view bytes, size_t piece = kAsFile, bool as_text = true) {
  Result result;
  result.as_text = as_text;
  result.health = feed(result, bytes, piece);
  return result;
}

void expect_refusal(const std::string& bytes, const std::string& cause) {
  EXPECT_THAT([&] { imported(bytes); }, ThrowsMessage<trace::Refusal>(HasSubstr(cause)));
}

TEST(Rawtrace, ReadsEveryKindOfRecordForBothWordSizes) {
  for (const size_t word : {4, 8}) {
    const Result result = imported(linux_file(word));
    EXPECT_THAT(result.events,
                ElementsAre("100 [0] main-7/7 sched_switch: prev_comm=t7 prev_pid=7 prev_prio=120 "
                            "prev_state=D+ ==> next_comm=t8 next_pid=8 next_prio=120",
                            "100 [1] main-7/7 tracing_mark_write: B|7|a",
                            "134217834 [0] a b-8/7 tracing_mark_write: " + std::string(120, 'x'),
                            "268435459 [0] -9/0 tracing_mark_write: E|7"));
    EXPECT_THAT(warnings(result.health), IsEmpty());
  }
}

TEST(Rawtrace, ReadsHongmengPages) {
  const Result result = imported(hongmeng_file());
  EXPECT_THAT(
      result.events,
      ElementsAre("110 [3] -0/0 sched_switch: prev_comm=tppmgr-idle-3 prev_pid=0 prev_prio=-2 "
                  "prev_state=? ==> next_comm=main next_pid=7 next_prio=40 next_info=ff,10,2,0,3",
                  "120 [1] main-7/0 sched_wakeup: comm=w pid=9 prio=1 target_cpu=002",
                  "121 [1] main-7/0 tracing_mark_write: E|7|",
                  "130 [3] main-7/0 tracing_mark_write: B|7|work",
                  "140 [3] main-7/0 tracing_mark_write: E|7|"));
  EXPECT_THAT(warnings(result.health), IsEmpty());
}

TEST(Rawtrace, FindsAMarkersTextWhateverItsName) {
  const auto file = [](const char* name, const char* declaration) {
    const std::string text = number(6 << 16 | 12, 4) + "B|7|a" + '\0';
    return file_header(true) + segment(formats, format(name, 32846, {{declaration, 4}})) +
           segment(pages, hongmeng_page(100, 0, hongmeng_record(1, event(32846, 7, text))));
  };
  for (const char* name : {"print", "tracing_mark_write"}) {
    for (const char* field : {"__data_loc char[] buffer", "__data_loc u8[] message"}) {
      EXPECT_THAT(imported(file(name, field)).events,
                  ElementsAre("101 [0] -7/0 tracing_mark_write: B|7|a"));
    }
    EXPECT_THAT(imported(file(name, "int number"), kAsFile, false).health.skipped,
                ElementsAre(Pair("text_markers", 1)));
  }
}

TEST(Rawtrace, WritesOtherEventsAsPairs) {
  const std::string described = format("other", 9,
                                       {{"s8 a", 1, true},
                                        {"u8 b[2]", 2},
                                        {"const char * c", 8},
                                        {"void * function", 8},
                                        {"void * d", 8},
                                        {"__rel_loc char[] e", 4}});
  const std::string fields = "\xff\x01\xab" + number(0x10, 8) + number(0x24, 8) + number(0x24, 8) +
                             number(2 << 16, 4) + "hi";
  const Result result =
      imported(file_header() + segment(formats, described) +
               segment(pages, linux_page(1, linux_record(0, event(9, 1, fields)))) +
               segment(strings, "0x10 : \"a: b\"\n") + segment(symbols, "20 t run\t[module]\n"));
  EXPECT_THAT(result.events,
              ElementsAre("1 [0] -1/0 other: a=-1 b=01ab c=a: b function=run d=0x24 e=hi"));
}

TEST(Rawtrace, CountsWhatIsLostOrUnreadable) {
  const std::string records = linux_record(1, event(77, 1, "")) +
                              linux_record(1, event(186, 1, "short")) +
                              linux_record(1, marker(1, "kept")) + record_header(0, 0) + "long";
  const std::string overfull = padded(number(0, 8) + number(4081, 8), kPageSize);
  const Result result =
      imported(file_header() + segment(formats, linux_formats()) + segment(200, "new") +
               segment(pages, linux_page(10, records, 8, 42) + overfull));
  EXPECT_THAT(result.events, ElementsAre("13 [0] -1/0 tracing_mark_write: kept"));
  EXPECT_EQ(result.health[Stat::lost_pages], 1);
  EXPECT_EQ(result.health[Stat::overwritten_events], 42);
  EXPECT_EQ(result.health[Stat::damaged_events], 1);
  EXPECT_EQ(result.health[Stat::damaged_chunks], 2);
  EXPECT_THAT(result.health.skipped,
              ElementsAre(Pair("event_without_format:77", 1), Pair("unknown_segment:200", 1)));
}

TEST(Rawtrace, KeepsTheCompleteEventsOfACutFile) {
  for (const size_t word : {4, 8}) {
    const std::string file = linux_file(word);
    const Result result = imported(file.substr(0, file.find("E|7")));
    EXPECT_EQ(result.events.size(), 3);
    EXPECT_THAT(warnings(result.health), ElementsAre(HasSubstr("cut off")));
  }
}

TEST(Rawtrace, RefusesAHeaderThatItCannotRead) {
  expect_refusal(file_header().substr(0, 5), "cut off in its header");
  expect_refusal(file_header().replace(4, 1, "\2"), "version 2");
}

TEST(Htrace, MergesBatchesAndCountsTheRest) {
  const Result result = imported(htrace_file());
  EXPECT_THAT(result.events,
              ElementsAre("10 [0] late-8/7 workqueue_execute_start: work=0x10 function=flush",
                          "10 [1] late-8/7 sched_wakeup: comm=w pid=9 prio=-1 target_cpu=000",
                          "15 [0] late-8/7 event_999: field1=5 field3=a",
                          "20 [0] late-8/7 tracing_mark_write: B|7|a",
                          "30 [1] late-8/7 sched_switch: prev_comm= prev_pid=0 prev_prio=0 "
                          "prev_state=R ==> next_comm= next_pid=0 next_prio=0"));
  EXPECT_THAT(result.health.skipped, ElementsAre(Pair("plugin:hiperf", 1)));
  EXPECT_EQ(result.health[Stat::lost_pages], 1);
  EXPECT_EQ(result.health[Stat::overwritten_events], 5);
  EXPECT_EQ(result.health[Stat::damaged_chunks], 0);
}

TEST(Htrace, KeepsTheCompleteEventsOfACutRecord) {
  const std::string file = htrace_file();
  const Result result = imported(file.substr(0, file.find("B|7|a")));
  EXPECT_EQ(result.events.size(), 4);
  EXPECT_TRUE(result.health.cut_off);
  EXPECT_EQ(result.health[Stat::damaged_chunks], 0);
}

TEST(Htrace, ReadsARecordingThatWasNotStopped) {
  const Result result =
      imported(section("") + record("ftrace-plugin", field(2, htrace_event(1, 2005, ""))));
  EXPECT_THAT(result.events, ElementsAre("1 [0] -8/7 cpu_idle: state=0 cpu_id=0"));
  EXPECT_THAT(warnings(result.health), ElementsAre(HasSubstr("unfinished")));
}

TEST(OpenHarmony, FeedsTheModel) {
  for (const std::string& file : {linux_file(4), hongmeng_file(), htrace_file()}) {
    EXPECT_EQ(imported(file, kAsFile, false).switches, 1);
  }
}

TEST(OpenHarmony, DamagedFilesGiveOneResultHoweverTheyArrive) {
  std::mt19937 random(6);
  int read = 0;
  for (const std::string& sound : {linux_file(4), linux_file(8), hongmeng_file(), htrace_file()}) {
    for (int round = 0; round < 200; ++round) {
      std::string file = sound;
      for (int left = round % 8; left > 0;) {
        char& byte = file[8 + random() % (file.size() - 8)];
        if (byte == 0 && random() % 16 != 0) continue;  // most zeros are padding
        byte = static_cast<char>(random());
        --left;
      }
      if (round % 3 == 1) file.resize(8 + random() % (file.size() - 8));
      Result whole;
      try {
        whole = imported(file);
      } catch (const trace::Refusal&) {
        continue;
      }
      const Result piped = imported(file, round % 20 == 0 ? 1 : 1 + random() % 5000);
      ASSERT_EQ(piped.events, whole.events) << round;
      ASSERT_EQ(warnings(piped.health), warnings(whole.health)) << round;
      imported(file, kAsFile, false);
      ++read;
    }
  }
  EXPECT_GT(read, 600);
}

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    if (sample("SOURCES.md").empty()) GTEST_SKIP() << "no samples in " SAMPLES;
  }

  static std::string sample(const std::string& name) {
    std::ostringstream bytes;
    bytes << std::ifstream(SAMPLES "/" + name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  static std::string kernel_lines() {
    const std::string text = sample("rawtrace/linux_small.expected.txt");
    return text.substr(text.find('\n', text.rfind("\n#") + 1) + 1);
  }

  static void expect_systrace(const std::string& name, size_t piece, const std::string& expected) {
    std::string lines;
    std::string header;
    const auto exporter =
        trace::make_systrace_exporter([&](std::string_view bytes) { lines += bytes; },
                                      [&](std::string_view bytes) { header += bytes; });
    EXPECT_THAT(warnings(feed(*exporter, sample(name), piece)), IsEmpty());
    EXPECT_THAT(header, HasSubstr(" 2647/2647 "));
    const size_t same = std::ranges::mismatch(lines, expected).in1 - lines.begin();
    EXPECT_EQ(lines.substr(same, 200), expected.substr(same, 200)) << "at byte " << same;
  }
};

TEST_F(Samples, RawtraceGivesTheKernelsOwnLines) {
  for (const size_t piece : {kAsFile, size_t{1}}) {
    expect_systrace("rawtrace/linux_small.sys", piece, kernel_lines());
  }
}

TEST_F(Samples, HtraceGivesTheKernelsOwnLines) {
  std::string expected = kernel_lines();
  for (size_t at = 0; (at = expected.find(" group_dead=")) != std::string::npos;) {
    expected.erase(at, expected.find('\n', at) - at);
  }
  expect_systrace("htrace/constructed_ftrace.htrace", kAsFile, expected);
}

TEST_F(Samples, BoardGivesItsCounts) {
  const Result result = imported(sample("rawtrace/ohos_board_cpu01.sys"));
  EXPECT_THAT(
      result.counts,
      ElementsAre(Pair("cpu_frequency", 28), Pair("cpu_idle", 210), Pair("irq_handler_entry", 137),
                  Pair("irq_handler_exit", 138), Pair("sched_switch", 170),
                  Pair("sched_wakeup", 90), Pair("sched_wakeup_new", 1), Pair("sched_waking", 90),
                  Pair("softirq_entry", 26), Pair("softirq_exit", 26), Pair("softirq_raise", 23)));
  uint64_t without_format = 0;
  for (const auto& [name, count] : result.health.skipped) without_format += count;
  EXPECT_EQ(without_format, 3475);
  EXPECT_EQ(result.health[Stat::damaged_chunks], 0);
}

TEST_F(Samples, OtherPluginsAreCountedByName) {
  EXPECT_THAT(
      imported(sample("htrace/pbreader_ffrt.htrace")).health.skipped,
      ElementsAre(Pair("plugin:ffrt-profiler", 71), Pair("plugin:ffrt-profiler_config", 1)));
  decltype(trace::Health::skipped) expected;
  for (const std::string name : {"cpu", "diskio", "memory", "network", "process"}) {
    expected["plugin:" + name + "-plugin"] = name == "memory" ? 9 : 49;
    expected["plugin:" + name + "-plugin_config"] = 1;
  }
  EXPECT_EQ(imported(sample("htrace/hiprofiler_data_ability.htrace")).health.skipped, expected);
}

TEST_F(Samples, LoosePiecesAreNoRawtrace) {
  expect_refusal(sample("rawtrace/rawtrace.data"), "known format");
}

}  // namespace
}  // namespace jitprobe::test::rawtrace
