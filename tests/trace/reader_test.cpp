#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"
#include "tests/support/trace_builder.h"
#include "trace/import/jpt/parser.h"

namespace jitprobe::test {
namespace {

using format::ChunkKind;
using format::kChunkSize;
using trace::Stat;
using Lines = std::vector<std::string>;

/// "time pid/tid name rax"
Lines lines_of(const LoadedTrace& trace) {
  Lines lines;
  for (const LoadedEvent& event : trace.events) {
    lines.push_back(std::to_string(event.time) + " " + std::to_string(event.pid) + "/" +
                    std::to_string(event.tid) + " " + event.site->name + " " +
                    std::to_string(event.value("rax")));
  }
  return lines;
}

LoadedTrace load_as_file(const std::string& bytes) {
  const TempDir dir;
  write_bytes(dir / "t.jpt", bytes);
  return load_trace(dir / "t.jpt");
}

/// Reads it both as a file and as a stream, which must agree.
LoadedTrace load(const std::string& bytes, size_t piece_size = 1000) {
  LoadedTrace file = load_as_file(bytes);
  const LoadedTrace stream = parse_trace(bytes, piece_size);
  EXPECT_EQ(lines_of(stream), lines_of(file));
  EXPECT_EQ(stream.warnings, file.warnings);
  EXPECT_EQ(stream.counts, file.counts);
  EXPECT_EQ(file.health.events, file.events.size());
  return file;
}

enum class Layout : uint8_t { version_1, overflow, blocks };

std::string bytes_as(Layout layout, const TraceBuilder& built) {
  if (layout == Layout::version_1) return built.version_1_bytes();
  return layout == Layout::overflow ? built.unpacked_bytes() : built.bytes();
}

/// Each test of this one runs for every layout.
class Reader : public testing::TestWithParam<Layout> {
 protected:
  Reader() { built.define({rax_site(1, "a")}); }
  std::string bytes() const { return bytes_as(GetParam(), built); }

  TraceBuilder built;
};
struct ChunkReader : Reader {};
struct Version1Reader : Reader {};
struct BlockReader : Reader {};

std::string name_of_layout(const testing::TestParamInfo<Layout>& info) {
  return Lines{"Version1", "Overflow", "Blocks"}.at(static_cast<size_t>(info.param));
}

using enum Layout;
using testing::Values;
INSTANTIATE_TEST_SUITE_P(Of, Reader, Values(version_1, overflow, blocks), name_of_layout);
INSTANTIATE_TEST_SUITE_P(Of, ChunkReader, Values(version_1, overflow), name_of_layout);
INSTANTIATE_TEST_SUITE_P(Of, Version1Reader, Values(version_1), name_of_layout);
INSTANTIATE_TEST_SUITE_P(Of, BlockReader, Values(blocks), name_of_layout);

TEST_P(Reader, MergesThreadsAndProcessesByTimeAndThenByFileOrder) {
  built.define({rax_site(1, "b")}, process(2));
  built.events(7, 1000).hit(1, 1010, {1}).hit(1, 1030, {3}).thread(8, 1035).hit(1, 1040, {5});
  built.events(9, 1005, process(2)).hit(1, 1020, {2}).hit(1, 1030, {4}).hit(1, 1040, {6});
  const LoadedTrace trace = load(bytes(), 1);
  EXPECT_EQ(lines_of(trace), Lines({"1010 100/7 a 1", "1020 200/9 b 2", "1030 100/7 a 3",
                                    "1030 200/9 b 4", "1040 100/8 a 5", "1040 200/9 b 6"}));
  EXPECT_EQ(trace.warnings, Lines());
}

TEST_P(Reader, AnUntimedHitTakesTheTimeBeforeItAndWaitsForALateDefinition) {
  built.events(7, 1000).hit(1, 1010, {1}).hit(2, {}, {2});
  built.events(8, 1500).hit(1, 1510, {3});
  built.define({rax_site(2, "late")});
  EXPECT_EQ(lines_of(load(bytes())),
            Lines({"1010 100/7 a 1", "1010 100/7 late 2", "1510 100/8 a 3"}));
}

TEST_P(Reader, CountsHitsThatAreNeverDefined) {
  built.events(7, 1000).hit(UINT32_MAX - 1, 1010, {1}).hit(1, 1020, {2});
  const LoadedTrace trace = load(bytes());
  EXPECT_EQ(lines_of(trace), Lines({"1020 100/7 a 2"}));
  EXPECT_EQ(trace.warnings, Lines({"lost 1 event whose probe is not defined in the trace"}));
}

TEST_P(Reader, ForksInheritOnlyEarlierDefinitions) {
  built.define({rax_site(2, "parent")});
  built.define({rax_site(2, "child")}, process(2, 1, 2));
  built.events(7, 1000, process(3, 2, 3)).hit(1, 1010, {1}).hit(2, 1020, {2});
  built.events(8, 1000).hit(2, 1030, {3});
  EXPECT_EQ(lines_of(load(bytes())),
            Lines({"1010 300/7 a 1", "1020 300/7 child 2", "1030 100/8 parent 3"}));
}

TEST_P(Reader, SumsCountersOverChunksAndForks) {
  built.define({{.id = 2, .kind = ProbeKind::count, .name = "hot", .counter = 8185},
                {.id = 3, .kind = ProbeKind::count, .name = "never", .counter = 0}});
  built.counters(8184, {0, 5});
  built.counters(8184, {0, uint64_t{1} << 40});
  built.counters(8184, {0, 2, 9}, process(2, 1, 4));
  const LoadedTrace trace = load(bytes());
  EXPECT_EQ(trace.counts, (decltype(trace.counts){{"hot", (uint64_t{1} << 40) + 7}, {"never", 0}}));
  EXPECT_EQ(trace.health[Stat::undefined_counters], 1);
}

TEST_P(Reader, ReadsCodeThatSpansChunks) {
  const CodeDefinition code = {2, "f", 0x4000, std::string(70'000, 'x'), 1100, {{1, 16, 5}}};
  const std::string stream = framed(encode(code)) + framed(encode(CodeRelease{2, 1900}));
  built.chunk(ChunkKind::definitions, process(1)).append(stream.substr(0, 2));
  for (const std::string& part : {stream.substr(2, 60'000), stream.substr(60'002)}) {
    built.chunk(ChunkKind::definitions, process(1)).append(part).header.continues = 1;
  }
  const LoadedCode loaded = load(bytes()).code.at(0);
  EXPECT_EQ(loaded.bytes, code.bytes);
  EXPECT_EQ(loaded.sites, code.sites);
  EXPECT_EQ(loaded.load_time, 1100);
  EXPECT_EQ(loaded.release_time, 1900);
}

TEST_P(Reader, InterpolatesBetweenSamplesAndUsesTheOverallSlopeOutside) {
  built.header().sample_count = 4;
  built.header().samples = {{{3000, 52'000}, {0, 7}, {1000, 50'000}, {2000, 50'500}}};
  built.events(7, 1).hit(1, 900, {0}).hit(1, 1500, {0}).hit(1, 2500, {0}).hit(1, 4000, {0});
  EXPECT_EQ(lines_of(load(bytes())),
            Lines({"49900 100/7 a 0", "50250 100/7 a 0", "51250 100/7 a 0", "53000 100/7 a 0"}));
}

TEST_P(Reader, ClampsAndCountsTicksThatGoBackwards) {
  built.events(7, 1000).hit(1, 1050, {1}).hit(1, 1040, {2}).hit(1, 1060, {3});
  const LoadedTrace trace = load(bytes());
  EXPECT_EQ(lines_of(trace), Lines({"1050 100/7 a 1", "1050 100/7 a 2", "1060 100/7 a 3"}));
  EXPECT_EQ(trace.health[Stat::clamped_times], 1);
}

TEST_P(ChunkReader, SortsARingAndCountsWhatItOverwrote) {
  built.header().ring_bytes = 2 * kChunkSize;
  built.events(7, 1500).hit(1, 1510, {2}).header.fill += uint64_t{1200} * kChunkSize;
  built.events(7, 1900).hit(1, 1910, {3});
  built.events(7, 1100).hit(1, 1110, {1});
  built.chunk(ChunkKind::events, process(1), 1950).header.fill += uint64_t{34} * kChunkSize;
  const LoadedTrace trace = load(bytes());
  EXPECT_EQ(lines_of(trace), Lines({"1110 100/7 a 1", "1510 100/7 a 2", "1910 100/7 a 3"}));
  EXPECT_EQ(trace.warnings,
            Lines({"the ring overwrote 1,234 older events; a larger ring keeps more"}));
}

TEST_P(ChunkReader, SkipsAnUnusedLastChunkAndRoomAtTheEnd) {
  built.events(7, 1000).hit(1, 1010, {1});
  built.chunk(ChunkKind::unused, {}).header.fill = 0;
  const LoadedTrace trace = load(bytes() + std::string(100'000, '\0'));
  EXPECT_EQ(trace.events.size(), 1);
  EXPECT_EQ(trace.warnings, Lines());
}

TEST_P(ChunkReader, WarnsOfAChunkThatIsAllZeros) {
  for (uint64_t i = 0; i < 3; ++i) built.events(7, 1000 + i).hit(1, 1010 + i, {i});
  const LoadedTrace trace =
      load(bytes().replace(size_t{3} * kChunkSize, kChunkSize, kChunkSize, '\0'));
  EXPECT_EQ(lines_of(trace), Lines({"1010 100/7 a 0", "1012 100/7 a 2"}));
  EXPECT_EQ(trace.warnings, Lines({"the file has 1 damaged chunk, so events may be missing"}));
}

TEST_P(BlockReader, NoticesEveryChangeAndKeepsTheOtherBlocks) {
  built.define({{.id = 2, .kind = ProbeKind::count, .name = "hot"}});
  for (uint64_t i = 0; i < 3; ++i) built.events(7, 1000 + i).hit(1, 1010 + i, {i});
  built.counters(0, {5});
  const std::string whole = bytes();
  const LoadedTrace sound = load(whole);
  for (size_t offset = format::kHeaderSize; offset < whole.size(); ++offset) {
    for (const size_t zeros : {0, 64}) {
      std::string changed = whole;
      changed[offset] ^= 4;
      std::fill_n(&changed[offset], std::min(zeros, whole.size() - offset), '\0');
      const LoadedTrace trace = parse_trace(changed, 100);
      // Only padding may change unnoticed.
      if (lines_of(trace) == lines_of(sound) && trace.counts == sound.counts) continue;
      ASSERT_NE(trace.warnings, Lines()) << offset;
      ASSERT_GE(trace.events.size() + trace.health[Stat::undefined_events], 1) << offset;
      ASSERT_EQ(trace.events.size() + trace.health[Stat::undefined_events] +
                    trace.health[Stat::damaged_events],
                3);
    }
  }
}

TEST_P(BlockReader, ACutAnywhereKeepsTheEventsBeforeIt) {
  BuiltChunk& chunk = built.events(7, 1000);
  for (uint64_t i = 0; i < 50; ++i) chunk.hit(1, 1010 + i, {i * i});
  const std::string whole = bytes();
  Lines expected = lines_of(load(whole));
  for (size_t size = whole.size() - 1; size >= format::kHeaderSize; --size) {
    const LoadedTrace trace = load(whole.substr(0, size));
    ASSERT_LE(expected.size() - trace.events.size(), 1) << size;
    expected.resize(trace.events.size());
    ASSERT_EQ(lines_of(trace), expected);
    ASSERT_EQ(trace.warnings, Lines({"the trace was cut off: it lacks its last " +
                                     trace::quantity(whole.size() - size, "byte(s)")}));
  }
}

TEST_P(Version1Reader, ACutAnywhereKeepsEveryCompleteEvent) {
  built.events(7, 1000).hit(1, 1010, {1}).hit(1, 1020, {2}).hit(1, 1030, {3});
  const size_t chunk = size_t{2} * kChunkSize;
  const size_t first_hit = chunk + 64 + 40;
  for (const uint64_t ring_chunks : {0, 4}) {
    built.header().ring_bytes = ring_chunks * kChunkSize;
    const std::string bytes = built.version_1_bytes();
    std::vector<size_t> sizes = {300, kChunkSize, kChunkSize + 70, bytes.size() - 1};
    for (size_t size = chunk; size < first_hit + 80; ++size) sizes.push_back(size);
    for (const size_t size : sizes) {
      const LoadedTrace trace = load(bytes.substr(0, size), 50'000);
      const size_t complete = size < first_hit ? 0 : std::min<size_t>(3, (size - first_hit) / 24);
      EXPECT_EQ(trace.events.size(), complete) << size;
      EXPECT_EQ(trace.warnings, Lines({"the trace was cut off: it lacks its last " +
                                       trace::quantity(bytes.size() - size, "byte(s)")}));
    }
  }
}

TEST_P(ChunkReader, CountsDamageAndGoesOn) {
  built.events(7, 1000).hit(1, 1010, {1}).append(std::string(8, '\0')).hit(1, 1020, {9});
  built.chunk(static_cast<ChunkKind>(77), process(1));
  built.chunk(ChunkKind::definitions, process(1)).append(framed("\xff\xff"));
  built.events(7, 1100).hit(1, 1110).hit(1, 1120, {2});
  const LoadedTrace trace = load(bytes());
  EXPECT_EQ(lines_of(trace), Lines({"1010 100/7 a 1", "1120 100/7 a 2"}));
  EXPECT_EQ(trace.warnings, Lines({"skipped 1 damaged event",
                                   "the file has 2 damaged chunks, so events may be missing",
                                   "skipped 1 damaged definition of probes or code"}));
}

TEST_P(Reader, TellsOfAllLossThatTheWriterNoted) {
  built.header().losses.events = 12;
  built.header().losses.definitions = 1;
  built.header().losses.growth_error = ENOSPC;
  built.header().ending = format::Ending::unfinished;
  built.chunk(ChunkKind::definitions, process(1)).append(framed(encode(LossReport{"no\x1b[2J"})));
  EXPECT_EQ(
      load(bytes()).warnings,
      Lines({"the trace stopped growing: No space left on device",
             "lost 12 events for lack of room in the trace",
             "lost 1 definition of probes or code for lack of room",
             "events are missing: no\\x1b[2J",
             "the trace is unfinished: it is still being recorded, or its recorder was killed"}));
}

TEST_P(Reader, RefusesWhatItCannotRead) {
  const std::string whole = bytes();
  std::string newer = whole;
  newer[offsetof(format::FileHeader, version)] = 3;
  for (const auto& refusal : {std::pair<std::string, std::string>{"", "it is empty"},
                              {"notes", "not a trace in a known format: jitprobe"},
                              {whole.substr(0, 100), "cut off within its header"},
                              {newer, "format version 3, and this jitprobe reads up to 2"}}) {
    const auto throws = testing::ThrowsMessage<Exception>(testing::HasSubstr(refusal.second));
    EXPECT_THAT([&] { load_as_file(refusal.first); }, throws);
    EXPECT_THAT([&] { parse_trace(refusal.first, 1); }, throws);
  }
}

TEST_P(Version1Reader, HandsHitsOnBeforeTheStreamEnds) {
  struct Counter : trace::Sink {
    void on_hits(std::span<const trace::Hit> hits) override { count += hits.size(); }
    size_t count = 0;
  } counter;
  built.events(8, 1000).hit(1, 9000, {0});  // An idle thread holds up nothing.
  for (uint64_t i = 0; i < 20; ++i) built.events(7, 1000 + (10 * i)).hit(1, 1005 + (10 * i), {i});
  const std::string bytes = built.version_1_bytes();
  trace::jpt::Parser parser(counter);
  parser.parse(std::as_bytes(std::span(bytes)));
  EXPECT_EQ(counter.count, 19);
  EXPECT_EQ(parser.finish().events, 21);
}

/// Threads take turns at random, and each event holds its own number.
std::string random_run(std::mt19937& random, uint64_t event_count, Layout layout) {
  TraceBuilder built;
  built.define({rax_site(1, "a")});
  std::vector<BuiltChunk*> chunks(1 + (random() % 6));
  uint64_t ticks = 1000;
  for (uint64_t number = 0; number < event_count; ++number) {
    const auto tid = static_cast<uint32_t>(random() % chunks.size());
    if (chunks[tid] == nullptr || random() % 100 == 0) chunks[tid] = &built.events(tid, ticks);
    ticks += 1 + (random() % 3);
    chunks[tid]->hit(1, ticks, {number});
  }
  return bytes_as(layout, built);
}

TEST_P(Reader, EventsComeInTheOrderInWhichTheyHappened) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const std::string bytes = random_run(random, 1000, GetParam());
    const LoadedTrace trace = load(bytes, 1 + (random() % 200'000));
    ASSERT_EQ(trace.events.size(), 1000) << seed;
    for (size_t i = 0; i < trace.events.size(); ++i) ASSERT_EQ(trace.events[i].value("rax"), i);
    EXPECT_EQ(trace.warnings, Lines());
  }
}

TEST_P(ChunkReader, AnyDamageGivesOrderedEventsOrARefusal) {
  int read = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::string bytes = random_run(random, 40, GetParam());
    for (int i = 0; i < 12; ++i) {
      const size_t chunk = random() % (bytes.size() / kChunkSize);
      bytes[(chunk * kChunkSize) + (random() % 300)] = static_cast<char>(random());
    }
    try {
      const LoadedTrace trace = parse_trace(bytes, bytes.size());
      ASSERT_TRUE(std::ranges::is_sorted(trace.events, {}, &LoadedEvent::time)) << seed;
      for (const LoadedEvent& event : trace.events) {
        ASSERT_GE(event.values.size(), event.site->value_bytes) << seed;
      }
      ++read;
    } catch (const trace::Refusal&) {
      continue;
    }
  }
  EXPECT_GT(read, 300);
}

}  // namespace
}  // namespace jitprobe::test
