// The streaming sums, against plain ones that keep everything.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <random>

#include "trace/analysis/folded_stacks.h"
#include "trace/report/report.h"
#include "trace/report/typical_values.h"
#include "trace/text/track_text.h"

namespace jitprobe::trace {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(FrequentItems, TrueCountsLieWithinTheBounds) {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    std::mt19937_64 random(seed);
    FrequentItems<uint64_t> items;
    std::map<uint64_t, uint64_t> truth;
    for (int i = 0; i < 3000; ++i) {
      const uint64_t item = random() % (1 + random() % (seed * 3));
      items.add(item);
      ++truth[item];
    }
    EXPECT_LE(items.error(), truth.size() <= 16 ? 0U : 3000U / 17);
    for (const auto& [item, count, error] : items.ranked()) {
      EXPECT_LE(count, truth[item]);
      EXPECT_GE(count + error, truth[item]);
      truth.erase(item);
    }
    for (const auto& [item, count] : truth) EXPECT_LE(count, items.error());
  }
}

TEST(Durations, PercentilesAreWithinTheirBound) {
  for (uint64_t seed = 1; seed <= 30; ++seed) {
    std::mt19937_64 random(seed);
    Durations durations;
    std::vector<int64_t> all(seed * seed);
    for (int64_t& time : all) durations.add(time = static_cast<int64_t>(random() >> (64 - seed)));
    std::ranges::sort(all);
    for (const uint32_t percent : {50, 99}) {
      const int64_t truth = all[((all.size() * percent + 99) / 100) - 1];
      EXPECT_GE(durations.percentile(percent), truth);
      EXPECT_LE(durations.percentile(percent), truth + (truth / 128));
    }
    EXPECT_EQ(durations.min(), all.front());
    EXPECT_EQ(durations.max(), all.back());
  }
}

class ProfileTest : public testing::Test {
 protected:
  const Site& site(ProbeKind kind, std::string name, std::vector<Field> fields = {}) {
    sites.push_back({static_cast<uint32_t>(sites.size()),
                     &process,
                     {.kind = kind, .name = std::move(name), .fields = std::move(fields)}});
    profile.on_site(sites.back());
    return sites.back();
  }

  void hit(const Site& site, int64_t time, uint64_t value = 0, size_t thread = 0) {
    const Hit hit = {time, &site, &threads[thread], std::as_bytes(std::span(&value, 1))};
    profile.on_hits({&hit, 1});
  }

  std::string typical(FieldKind kind, uint32_t size, const std::vector<uint64_t>& values) {
    const Site& probe = site(ProbeKind::snapshot, "", {{.kind = kind, .text = "r", .size = size}});
    for (const uint64_t value : values) hit(probe, 0, value);
    return report::typical_text(profile.data().sites[probe.index].values[0]);
  }

  std::string summary() {
    profile.on_end({});
    return report::summary(profile.data(), {}, {});
  }

  std::string folded() const {
    std::string text;
    fold_stacks(profile.data(), [&](std::string_view line) { text += line; });
    return text;
  }

  Process process{.pid = 7};
  std::array<Thread, 2> threads = {Thread{0, &process, 8, "main"}, Thread{1, &process, 9, "gc"}};
  Track track{.process = &process, .thread = threads.data()};
  std::deque<Site> sites;
  Profile profile;
};

TEST_F(ProfileTest, CountsEachThreadsStepsAndChainsExactly) {
  for (int i = 0; i < 9; ++i) site(ProbeKind::snapshot, "s");
  std::mt19937 random(sites.size());
  std::array<std::vector<uint32_t>, 2> trails;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> steps;
  std::map<std::array<uint32_t, 4>, uint64_t> chains;
  for (int time = 0; time < 20'000; ++time) {
    const size_t thread = random() % 2;
    std::vector<uint32_t>& trail = trails[thread];
    hit(sites[trail.emplace_back(random() % 9)], time, 0, thread);
    const auto end = trail.end();
    if (trail.size() >= 2) ++steps[{end[-2], end[-1]}];
    if (trail.size() >= 4) ++chains[{end[-4], end[-3], end[-2], end[-1]}];
  }
  const Paths& paths = profile.data().paths;
  EXPECT_EQ(paths.transitions().size(), steps.size());
  for (const Transition& step : paths.transitions()) {
    EXPECT_EQ(step.count, (steps[{step.from, step.to}]));
  }
  EXPECT_EQ(paths.chains().size(), chains.size());
  for (const Chain& chain : paths.chains()) EXPECT_EQ(chain.count, chains[paths.sites_of(chain)]);
}

TEST_F(ProfileTest, RecursionCountsOnceInTheTotal) {
  const Site& begin = site(ProbeKind::begin, "f;\n");
  const Site& end = site(ProbeKind::end, "");
  hit(begin, 0);
  hit(begin, 10);
  hit(end, 40);
  hit(end, 100);
  hit(end, 110);
  const std::string text = summary();
  EXPECT_THAT(text, ContainsRegex("100 ns +100% +100 ns +2  f;"));
  EXPECT_THAT(text, HasSubstr("1 end had no begin"));
  EXPECT_EQ(folded(), "f:\\n 70\nf:\\n;f:\\n 30\n");
}

TEST_F(ProfileTest, SaysWhatIsTypical) {
  EXPECT_EQ(typical(FieldKind::integer, 8, {42, 42}), "r = 42");
  EXPECT_EQ(typical(FieldKind::integer, 4, {1, UINT32_MAX, 1, 1}), "r = 1 (75%), -1 (25%)");
  EXPECT_EQ(typical(FieldKind::integer, 1, {3, 0xfe, 1, 2}), "r = -2 to 3");
  EXPECT_EQ(typical(FieldKind::integer, 8, {5, 5, 5, 5, 5, 1, 2, 3, 4, 6}),
            "r = 5 (50%), else 1 to 6");
  EXPECT_EQ(typical(FieldKind::integer, 4, {0x8000'0000, 1, 2, 7}), "r = -0x80000000 to 7");
  EXPECT_EQ(typical(FieldKind::integer, 8, {1ULL << 63, 1, 2, INT64_MAX}),
            "r = -0x8000000000000000 to 0x7fffffffffffffff");
  EXPECT_EQ(typical(FieldKind::integer, 4, {0x8000'0000, 0x8000'0001, 0x8000'0002, 0x8000'0003}),
            "r = 0x80000000 to 0x80000003");
  const auto bits = std::bit_cast<uint64_t, double>;
  EXPECT_EQ(typical(FieldKind::real, 8, {bits(-1), bits(2.5), bits(-3), bits(0)}), "r = -3 to 2.5");
}

TEST_F(ProfileTest, TakesTheProbesOwnShareOutOfSteps) {
  profile.on_start({.clock_read_ps = 10'000});
  const Site& near = site(ProbeKind::snapshot, "near");
  const Site& far = site(ProbeKind::snapshot, "far");
  for (Site& each : sites) each.definition.cost.event = 24'000;
  for (int64_t turn = 0; turn < 1000; ++turn) {
    hit(far, turn * 200);
    hit(near, (turn * 200) + 25);
  }
  const std::string text = summary();
  EXPECT_THAT(text, HasSubstr("share of the time: 24%, taken out below (probes 48.0 us)"));
  EXPECT_THAT(text, ContainsRegex("151 ns +999  near → far\n too short +1,000  far → near"));
}

TEST_F(ProfileTest, RegionsTellTheirTimeOffTheCpu) {
  const auto sleep = [&](int64_t from, int64_t to) {
    profile.on_switch({.time = from, .out = threads.data(), .out_state = "S"});
    profile.on_switch({.time = to, .in = threads.data()});
  };
  sleep(0, 50);
  hit(site(ProbeKind::mark, "START_IO"), 100);
  sleep(200, 500);
  hit(site(ProbeKind::mark, "STOP_IO"), 600);
  const std::string text = summary();
  EXPECT_THAT(text, ContainsRegex("500 ns +300 ns +1 .* IO"));
  EXPECT_THAT(text, ContainsRegex("150 ns +350 ns +2 +0  8 main"));
}

TEST_F(ProfileTest, WorksWithOnlyTrackEvents) {
  const Track heap = {.index = 1, .is_counter = true, .name = "heap"};
  profile.on_track(track);
  profile.on_track(heap);
  profile.on_track_event({0, Phase::begin, &track, "frame"});
  profile.on_track_event({10, Phase::begin, &track, "paint"});
  profile.on_track_event({30, Phase::end, &track});
  profile.on_track_event({40, Phase::instant, &track, "vsync"});
  profile.on_counter(50, heap, 9);
  profile.on_counter(90, heap, 4);
  const std::string text = summary();
  EXPECT_THAT(text, ContainsRegex("70 ns +78% +90 ns +1  frame"));
  EXPECT_THAT(text, HasSubstr("1 begin had no end"));
  EXPECT_THAT(text, ContainsRegex("2 +4 +9 +4  heap"));
  EXPECT_THAT(text, HasSubstr("1  vsync"));
  EXPECT_EQ(folded(), "frame 70\nframe;paint 20\n");
}

TEST_F(ProfileTest, OtherEventsPrintAsLines) {
  TrackText text;
  std::string out;
  const std::array arguments = {Argument{"url", std::string_view("a\x1b")}, Argument{"ok", true}};
  for (const TrackEvent& event : {TrackEvent{1, Phase::begin, &track, "load", "net", arguments},
                                  TrackEvent{2, Phase::end, &track}}) {
    text.append(out, event, "load");
  }
  text.append(out, 3, {.process = &process, .name = "heap"}, 1.5);
  text.append(out, ContextSwitch{4, 1, threads.data(), &threads[1], "S"});
  EXPECT_EQ(out,
            "   0.000000001  7/8  begin load [net]  url=\"a\\x1b\" ok=true\n"
            "   0.000000002  7/8  end load\n"
            "   0.000000003  7  counter heap  1.5\n"
            "   0.000000004  cpu1  switch from 7/8 main (S) to 7/9 gc\n");
}

}  // namespace
}  // namespace jitprobe::trace
