// How begins and ends pair, from the bytes of a trace.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "runtime/mark_names.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;
using trace::SliceEnding;

constexpr int64_t kStart = 1000;

/// Each hit takes a nanosecond.
class Slices : public testing::Test {
 protected:
  void hit(SiteDefinition site, const std::vector<uint64_t>& values = {}) {
    const auto [known, is_new] = ids.try_emplace(encode(site), ids.size() + 1);
    site.id = known->second;
    if (is_new) definitions->append(framed(encode(site)));
    BuiltChunk*& chunk = chunks[thread];
    if (chunk == nullptr || chunk->content.size() > 60'000)
      chunk = &builder.events(thread, kStart + time);
    chunk->hit(site.id, kStart + time++, values);
  }

  void with_value(ProbeKind kind, const std::string& name, ItemRole role, uint64_t value) {
    SiteDefinition site = rax_site(0, name);
    site.kind = kind;
    site.fields.edit()[0].text = "frame";
    site.fields.edit()[0].role = role;
    hit(site, {value});
  }

  void begin(const std::string& name, uint32_t every = 1) {
    hit({.kind = ProbeKind::begin, .name = name, .every = every});
  }
  void end(const std::string& name = "") { hit({.kind = ProbeKind::end, .name = name}); }
  void call(const std::string& name, uint64_t frame) {
    with_value(ProbeKind::begin, name, ItemRole::frame, frame);
  }
  void leave(uint64_t frame) { with_value(ProbeKind::end, "", ItemRole::frame, frame); }
  void marks(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      hit({.kind = ProbeKind::mark, .name = name, .mark_id = 1, .role = mark_names::role_of(name)});
    }
  }

  /// "NAME START-END", with ! if it was unwound, ? if it never ended, and @ before another track.
  std::vector<std::string> slices() { return slices_in(builder.bytes()); }
  std::vector<std::string> slices_in(const std::string& bytes) {
    loaded = parse_trace(bytes, 1 << 16);
    std::vector<std::string> all;
    all.reserve(loaded.slices.size());
    for (const LoadedSlice& slice : loaded.slices) {
      all.push_back(fmt::format("{}{} {}-{}{}{}{}", std::string(slice.depth, '.'), slice.name,
                                slice.start - kStart, slice.start - kStart + slice.whole.raw,
                                std::array{"?", "", "!", "?"}[static_cast<size_t>(slice.ending)],
                                slice.track.empty() ? "" : "@", slice.track));
    }
    return all;
  }

  /// On each track, a slice lies within its parent, and behind the one before it.
  void expect_nesting() {
    std::ranges::sort(loaded.slices, {}, &LoadedSlice::id);
    std::map<std::pair<uint32_t, uint32_t>, int64_t> ends;
    for (const LoadedSlice& slice : loaded.slices) {
      if (slice.ending == SliceEnding::abandoned) continue;
      int64_t& end = ends[{slice.track_index, slice.depth}];
      ASSERT_LE(end, slice.start) << slice.id;
      end = slice.start + slice.whole.raw;
      if (!slice.parent) continue;
      const LoadedSlice& parent = loaded.slices.at(*slice.parent);
      ASSERT_EQ(parent.track_index, slice.track_index);
      ASSERT_EQ(parent.depth + 1, slice.depth);
      if (parent.ending == SliceEnding::abandoned) continue;
      ASSERT_LE(end, parent.start + parent.whole.raw) << slice.id;
    }
  }

  TraceBuilder builder;
  BuiltChunk* definitions = &builder.chunk(format::ChunkKind::definitions, process(1));
  std::map<std::string, uint32_t> ids;
  std::map<uint32_t, BuiltChunk*> chunks;
  uint32_t thread = 1;
  int64_t time = 0;
  LoadedTrace loaded;
};

TEST_F(Slices, EachThreadNestsAlone) {
  begin("a");
  thread = 2;
  end();
  begin("b");
  thread = 1;
  end();
  EXPECT_THAT(slices(), ElementsAre("a 0-3", "b 2-3?"));
  EXPECT_EQ(loaded.slice_counts.never_begun, 1);
  EXPECT_EQ(loaded.slice_counts.never_ended, 1);
}

TEST_F(Slices, OneThatOutlastsAnotherTakesItsChildrenToAnotherTrack) {
  for (const char* name : {"a", "b", "b2", "work"}) begin(name);
  for (const char* name : {"work", "a", "b2", "b"}) end(name);
  EXPECT_THAT(slices(), ElementsAre("..work 3-4@overlapping", "a 0-5", ".b2 2-6@overlapping",
                                    "b 1-7@overlapping"));
}

TEST_F(Slices, ASideExitLeavesTheOthersAsTheyAre) {
  begin("outer");
  for (const char* name : {"trace", "trace"}) begin(name);
  end("trace");
  end("outer");
  begin("trace");
  begin("last");
  EXPECT_THAT(slices(), ElementsAre("trace 1-1?@never ended", ".trace 2-3", "outer 0-4",
                                    "trace 5-5?@never ended", "last 6-6?"));
  EXPECT_EQ(loaded.slice_counts.abandoned, 2);
}

TEST_F(Slices, WhatRanAtACrashLastsUntilThen) {
  begin("step");
  end("step");
  begin("step");
  marks({"last"});
  builder.header().ending = format::Ending::signalled;
  EXPECT_THAT(slices(), ElementsAre("step 0-1", "step 2-3?"));
}

TEST_F(Slices, ProbesAndFunctionsMayCrossEachOther) {
  marks({"wasm:enter f"});
  begin("x");
  marks({"wasm:exit f"});
  begin("y");
  marks({"wasm:enter g"});
  end("y");
  end("x");
  marks({"wasm:exit g"});
  EXPECT_THAT(slices(), ElementsAre("f 0-2", "y 3-5@overlapping", "x 1-6@overlapping", "g 4-7"));
  expect_nesting();
}

TEST_F(Slices, KeysPairAcrossThreads) {
  with_value(ProbeKind::begin, "job", ItemRole::key, 7);
  with_value(ProbeKind::begin, "job", ItemRole::key, 8);
  with_value(ProbeKind::begin, "other", ItemRole::key, 7);
  thread = 2;
  with_value(ProbeKind::end, "job", ItemRole::key, 7);
  with_value(ProbeKind::end, "job", ItemRole::key, 8);
  EXPECT_THAT(slices(), ElementsAre("other 2-2?@never ended", "job 0-3@job", "job 1-4@job"));
  expect_nesting();
}

TEST_F(Slices, OneThatEndsOnAnotherThreadKeepsItsRawTime) {
  with_value(ProbeKind::begin, "job", ItemRole::key, 7);
  for (int i = 0; i < 9; ++i) {
    SiteDefinition costly{.kind = ProbeKind::snapshot};
    costly.cost.event = 1000;
    hit(costly);
  }
  thread = 2;
  with_value(ProbeKind::end, "job", ItemRole::key, 7);
  EXPECT_THAT(slices(), ElementsAre("job 0-10@job"));
  EXPECT_EQ(loaded.slices[0].whole.own, 0);
}

TEST_F(Slices, APlainEndIsFoundToBelongToABeginThatSkipsHits) {
  const auto plain_end = [&](const char* site) {
    hit({.kind = ProbeKind::end, .name = site, .role = SiteRole::innermost});
  };
  begin("outer");
  plain_end("first");
  begin("inner", 7);
  plain_end("first");
  plain_end("first");
  plain_end("second");
  EXPECT_THAT(slices(), ElementsAre(".inner 2-3", "outer 0-5"));
  EXPECT_EQ(loaded.slice_counts.never_begun, 0);
}

TEST_F(Slices, RegionsOverlap) {
  marks({"START_A", "START_B", "START_A", "STOP_A", "STOP_A", "STOP_B", "STOP_B", "other"});
  marks({"START_A", "wasm:key 1", "START_A", "STOP_A", "wasm:key 1", "STOP_A"});
  EXPECT_THAT(slices(), ElementsAre(".A 2-3@A", "A 0-4@A", "B 1-5@B", "A 8-11@A", "A 10-13@A"));
  EXPECT_EQ(loaded.slice_counts.never_begun, 1);
  expect_nesting();
}

TEST_F(Slices, AnExitClosesAllAboveItsEntry) {
  marks({"wasm:enter a", "wasm:enter b", "wasm:enter c", "wasm:unwind", "wasm:exit a"});
  EXPECT_THAT(slices(), ElementsAre("..c 2-3!", ".b 1-4!", "a 0-4"));
  EXPECT_EQ(loaded.slice_counts.unwound, 2);
}

TEST_F(Slices, AThrowToJavaScriptClosesOnlyThatCall) {
  begin("probe");
  marks({"wasm:enter a", "wasm:host-call", "wasm:enter a", "wasm:host-throw", "wasm:host-throw"});
  end();
  EXPECT_THAT(slices(), ElementsAre("..a 3-4!", ".a 1-5!", "probe 0-6"));
}

TEST_F(Slices, FramesCloseWhatALongjmpSkipped) {
  call("main", 900);
  call("f", 800);
  begin("plain");
  call("f", 700);
  call("g", 800);
  leave(850);
  leave(900);
  EXPECT_THAT(slices(), ElementsAre("...f 3-4!", "..plain 2-4!", ".f 1-4!", ".g 4-5!", "main 0-6"));
  EXPECT_EQ(loaded.slice_counts.never_begun, 1);
}

TEST_F(Slices, NamesHaveMeaningsOnlyInVersion1) {
  for (const uint64_t frame : {5, 9}) with_value(ProbeKind::begin, "a", ItemRole::value, frame);
  hit({.kind = ProbeKind::mark, .name = "wasm:enter f"});
  begin("b");
  end("a");
  EXPECT_THAT(slices(), ElementsAre("a 0-0?@never ended", "b 3-3?@never ended", "a 1-4"));
  EXPECT_THAT(slices_in(builder.version_1_bytes()),
              ElementsAre("a 0-1!", "..b 3-4", ".f 2-4?", "a 1-4?"));
}

TEST_F(Slices, BeginsPastTheLimitAreCountedAndKeepTheirEnds) {
  begin("deep");
  for (size_t i = 0; i < trace::kMaxSliceDepth; ++i) {
    if (i % 4000 == 0) chunks[thread] = &builder.events(thread, kStart + time);
    chunks[thread]->hit(1, kStart + time++);
  }
  end();
  end();
  loaded = parse_trace(builder.bytes(), 1 << 16);
  EXPECT_EQ(loaded.slices[0].depth, trace::kMaxSliceDepth - 1);
  EXPECT_EQ(loaded.slices[0].ending, SliceEnding::normal);
  EXPECT_EQ(loaded.slices[1].ending, SliceEnding::never);
  EXPECT_EQ(loaded.slice_counts.too_deep, 1);
}

/// Fibers take turns. Each knows what it has begun, and when it ended that or left it.
class Fibers : public Slices, public testing::WithParamInterface<unsigned> {
 protected:
  struct Task {
    std::string name;
    std::optional<int64_t> start;  ///< unless its begin was skipped
  };

  void step(size_t fiber) {
    std::vector<Task>& tasks = fibers[fiber];
    thread = 1 + (fiber % 2);
    if (tasks.size() < 6 && random() % 2 == 0) {
      // At one depth the begins are sampled, and at the others some are left by a side exit.
      Task task = {fmt::format("{}/{}", fiber, tasks.size())};
      const bool is_sampled = tasks.size() == 2;
      if (!is_sampled || turns[fiber]++ % 3 == 0) {
        task.start = time;
        begin(task.name, is_sampled ? 3 : 1);
      }
      tasks.push_back(task);
    } else if (!tasks.empty()) {
      finish(tasks, tasks.size() != 3 && random() % 8 == 0);
    }
  }

  void finish(std::vector<Task>& tasks, bool by_side_exit) {
    const Task task = tasks.back();
    tasks.pop_back();
    if (task.start) truth[*task.start] = by_side_exit ? -1 : time - *task.start;
    if (!by_side_exit) end(task.name);
  }

  std::mt19937 random{GetParam()};
  std::array<std::vector<Task>, 5> fibers;
  std::array<int, 5> turns{};
  std::map<int64_t, int64_t> truth;  ///< from each start to its duration
};

TEST_P(Fibers, WithSideExitsAndSamplingKeepTheirTrueTimes) {
  for (size_t fiber = 0; time < 3000; step(fiber)) {
    if (random() % (1 + GetParam()) == 0) fiber = random() % fibers.size();
  }
  for (size_t fiber = 0; fiber < fibers.size(); ++fiber) {
    thread = 1 + (fiber % 2);
    while (!fibers[fiber].empty()) finish(fibers[fiber], false);
  }
  slices();
  std::map<int64_t, int64_t> found;
  for (const LoadedSlice& slice : loaded.slices) {
    found[slice.start - kStart] = slice.ending == SliceEnding::normal ? slice.whole.raw : -1;
  }
  EXPECT_EQ(found, truth);
  EXPECT_EQ(loaded.slice_counts.never_begun + loaded.slice_counts.unwound, 0);
  expect_nesting();
}

TEST_P(Fibers, AnyHitsGiveSlicesThatNest) {
  constexpr std::array kMarks = {"wasm:enter a", "wasm:exit a",     "wasm:unwind", "wasm:host-call",
                                 "wasm:key 1",   "wasm:host-throw", "wasm:switch", "START_A"};
  while (time < 3000) {
    const std::string name(random() % 3, 'n');
    switch (random() % 8) {
      case 0:
      case 1: begin(name); break;
      case 2:
      case 3: end(name); break;
      case 4: random() % 2 == 0 ? call(name, random() % 50) : leave(random() % 50); break;
      case 5:
        with_value(random() % 2 == 0 ? ProbeKind::begin : ProbeKind::end, name, ItemRole::key,
                   random() % 3);
        break;
      default: marks({kMarks[random() % kMarks.size()]});
    }
  }
  slices();
  expect_nesting();
}

INSTANTIATE_TEST_SUITE_P(Seeds, Fibers, testing::Range(0U, 12U));

}  // namespace
}  // namespace jitprobe::test
