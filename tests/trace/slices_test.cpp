#include "trace/model/slices.h"

#include <gmock/gmock.h>

#include <deque>
#include <random>

namespace jitprobe::trace {
namespace {

using testing::ElementsAre;

class Slices : public testing::Test {
 protected:
  const Site& site(ProbeKind kind, const std::string& name, bool has_frame = false) {
    Site& made = sites.emplace_back(Site{static_cast<uint32_t>(sites.size())});
    made.definition = {.kind = kind, .name = name};
    if (has_frame) made.definition.fields = {{FieldKind::integer, "frame", 0, 8}};
    return made;
  }

  void hit(const Site& site, uint64_t frame = 0) {
    note(builder.add({time++, &site, thread, std::as_bytes(std::span(&frame, 1))}).ended);
  }
  void marks(std::initializer_list<const char*> names) {
    for (const char* name : names) hit(site(ProbeKind::mark, name));
  }
  void begin(const std::string& name, uint64_t frame = 0) {
    hit(site(ProbeKind::begin, name, frame != 0), frame);
  }
  void end(uint64_t frame = 0) { hit(site(ProbeKind::end, "", frame != 0), frame); }

  /// "NAME START-END", with ! if it was unwound and ? if it never ended.
  void note(std::span<const Slice> slices) {
    for (const Slice& slice : slices) {
      all.push_back(slice);
      ended.push_back(std::string(slice.name) + " " + std::to_string(slice.start) + "-" +
                      std::to_string(slice.end) + (slice.ending == SliceEnding::never ? "?" : "") +
                      (slice.ending == SliceEnding::unwound ? "!" : ""));
    }
  }

  std::deque<Site> sites;
  Thread first{0};
  Thread second{1};
  const Thread* thread = &first;
  int64_t time = 0;
  SliceBuilder builder;
  std::vector<Slice> all;
  std::vector<std::string> ended;
};

TEST_F(Slices, EachThreadNestsAlone) {
  begin("a");
  thread = &second;
  end();
  begin("b");
  thread = &first;
  end();
  note(builder.finish());
  EXPECT_THAT(ended, ElementsAre("a 0-3", "b 2-3?"));
  EXPECT_EQ(builder.counts().never_begun, 1);
  EXPECT_EQ(builder.counts().never_ended, 1);
}

TEST_F(Slices, RegionsOverlap) {
  marks({"START_A", "START_B", "START_A", "STOP_A", "STOP_A", "STOP_B", "STOP_B", "other"});
  EXPECT_THAT(ended, ElementsAre("A 2-3", "A 0-4", "B 1-5"));
  EXPECT_EQ(builder.counts().never_begun, 1);
}

TEST_F(Slices, AnExitClosesAllAboveItsEntry) {
  marks({"wasm:enter a", "wasm:enter b", "wasm:enter c", "wasm:unwind", "wasm:exit a"});
  EXPECT_THAT(ended, ElementsAre("c 2-3!", "b 1-4!", "a 0-4"));
  EXPECT_EQ(builder.counts().unwound, 2);
}

TEST_F(Slices, AThrowToJavaScriptClosesOnlyThatCall) {
  begin("probe");
  marks({"wasm:enter a", "wasm:host-call", "wasm:enter a", "wasm:host-throw", "wasm:host-throw"});
  end();
  EXPECT_THAT(ended, ElementsAre("a 3-4!", "a 1-5!", "probe 0-6"));
}

TEST_F(Slices, FramesCloseWhatALongjmpSkipped) {
  begin("main", 900);
  begin("f", 800);
  begin("plain");
  begin("f", 700);
  begin("g", 800);
  end(850);
  end(900);
  EXPECT_THAT(ended, ElementsAre("f 3-4!", "plain 2-4!", "f 1-4!", "g 4-5!", "main 0-6"));
  EXPECT_EQ(builder.counts().never_begun, 1);
}

TEST_F(Slices, BeginsPastTheLimitAreCountedAndKeepTheirEnds) {
  const Site& deep = site(ProbeKind::begin, "deep");
  for (size_t i = 0; i <= SliceBuilder::kMaxDepth; ++i) hit(deep);
  end();
  EXPECT_TRUE(all.empty());
  end();
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].depth, SliceBuilder::kMaxDepth - 1);
  EXPECT_EQ(builder.counts().too_deep, 1);
}

TEST_F(Slices, AnyHitsGiveSlicesThatLieWithinTheirParents) {
  for (const char* name : {"wasm:enter a", "wasm:enter b"}) site(ProbeKind::mark, name);
  for (const bool has_frame : {false, true}) site(ProbeKind::begin, "p", has_frame);
  const size_t beginning_sites = sites.size();
  for (const bool has_frame : {false, true}) site(ProbeKind::end, "", has_frame);
  for (const char* name : {"wasm:exit a", "wasm:unwind", "wasm:host-call", "wasm:host-throw"}) {
    site(ProbeKind::mark, name);
  }
  std::seed_seq seed = {4};
  std::mt19937 random(seed);
  size_t begun = 0;
  for (int i = 0; i < 20'000; ++i) {
    const size_t index = random() % (random() % 2 == 0 ? beginning_sites : sites.size());
    begun += index < beginning_sites ? 1 : 0;
    hit(sites[index], random() % 50);
  }
  note(builder.finish());
  ASSERT_EQ(all.size(), begun);
  std::ranges::sort(all, {}, &Slice::id);
  for (const Slice& slice : all) {
    if (slice.parent == Slice::kNoParent) continue;
    const Slice& parent = all.at(slice.parent);
    ASSERT_TRUE(parent.start < slice.start && slice.end <= parent.end) << slice.id;
    ASSERT_EQ(slice.depth, parent.depth + 1);
  }
}

}  // namespace
}  // namespace jitprobe::trace
