// A ring keeps the latest events and all counts, and stays small whatever the program does.
#include <jitprobe/session.h>

#include <deque>
#include <latch>
#include <random>

#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"

namespace jitprobe::test {
namespace {

using Ring = RuntimeTest;

constexpr uint64_t kRingBytes = 256 << 10;
/// With the pool, which the file has while it is recorded.
constexpr uint64_t kLargestFile = 5 << 20;

TEST_F(Ring, KeepsExactlyTheLatestEventsAndSaysHowManyItOverwrote) {
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    loop.run(1'000'000);
  }
  const LoadedTrace trace = load_trace(path);
  const uint64_t overwritten = trace.health[Stat::overwritten_events];
  EXPECT_EQ(indices(trace, "hit"), sequence(1'000'000 - overwritten, overwritten));
  EXPECT_GT(trace.events.size(), kRingBytes / 8);
  EXPECT_EQ(trace.counts.at("hits"), 1'000'000);
  EXPECT_LT(file_size(path), 2 * kRingBytes);
  EXPECT_EQ(trace.warnings,
            Lines{"the ring overwrote " + trace::quantity(overwritten, "older event(s)") +
                  "; a larger ring keeps more"});
}

TEST_F(Ring, HasTheLatestOfEachThreadThatLivesToTheEnd) {
  constexpr uint64_t kHits = 200'000;
  const Loop loop({snapshot("hit")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    std::latch all_done(24);
    in_threads(24, [&] {
      loop.run(kHits);
      all_done.arrive_and_wait();
    });
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(problems(trace.health), Lines{});
  EXPECT_EQ(trace.events.size() + trace.health[Stat::overwritten_events], 24 * kHits);
  const auto threads = indices_by_thread(trace);
  EXPECT_EQ(threads.size(), 24);
  for (const auto& [tid, seen] : threads) {
    EXPECT_TRUE(std::ranges::is_sorted(seen));
    EXPECT_EQ(seen.back(), kHits - 1);
  }
}

TEST_F(Ring, KnowsTheSitesOfAGrandchildWhoseParentsFirstChunksAreGone) {
  const Loop loop({snapshot("child")});
  const Loop other({snapshot("grandchild")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    EXPECT_EQ(wait_status(in_child([&] {
                loop.run(1);
                for (uint64_t i = 0; i < 5; ++i) {
                  EXPECT_EQ(wait_status(in_child([&] { other.run(1, i); })), 0);
                }
                loop.run(100'000);
              })),
              0);
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(problems(trace.health), Lines{});
  EXPECT_EQ(indices(trace, "grandchild"), sequence(5));
}

TEST_F(Ring, StaysSmallWhileCodeComesAndGoes) {
  constexpr uint64_t kBlocks = 6000;
  const std::string long_name(1000, 'n');
  const Loop lasting({snapshot("lasting"), count("lasting")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    for (uint64_t i = 0; i < kBlocks; ++i) {
      Loop({snapshot(long_name + std::to_string(i)), count("block")}).run(3, i);
    }
    lasting.run(2);
    EXPECT_LT(file_size(path), kLargestFile);
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(problems(trace.health), Lines{});
  EXPECT_EQ(trace.counts.at("block"), 3 * kBlocks);
  EXPECT_EQ(trace.counts.at("lasting"), 2);
  EXPECT_EQ(indices(trace, "lasting"), sequence(2));
  EXPECT_EQ(indices(trace, long_name + std::to_string(kBlocks - 100)), sequence(3, kBlocks - 100));
  EXPECT_EQ(trace.events.size() + trace.health[Stat::overwritten_events], (3 * kBlocks) + 2);
}

TEST_F(Ring, StaysSmallWhileForksComeAndGo) {
  constexpr uint64_t kForks = 300;
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    for (uint64_t i = 0; i < kForks; ++i) {
      ASSERT_EQ(wait_status(in_child([&] {
                  loop.run(1, i);
                  Loop({count(std::string(2000, 'a'))}).run(2);
                })),
                0);
    }
    EXPECT_LT(file_size(path), kLargestFile);
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(problems(trace.health), Lines{});
  EXPECT_EQ(trace.counts.at("hits"), kForks);
  EXPECT_EQ(trace.counts.at(std::string(2000, 'a')), 2 * kForks);
  EXPECT_EQ(indices(trace, "hit").back(), kForks - 1);
}

TEST_F(Ring, StaysSmallThoughNobodyWaitsForTheForks) {
  if (is_emulated()) GTEST_SKIP() << "QEMU's children are not seen as zombies";
  const Loop loop({snapshot("hit")});
  const Session session(path, {.ring_bytes = kRingBytes});
  std::vector<pid_t> zombies;
  for (uint64_t i = 0; i < 200; ++i) {
    siginfo_t ignored{};
    zombies.push_back(in_child([&] { loop.run(1, i); }));
    waitid(P_PID, zombies.back(), &ignored, WEXITED | WNOWAIT);
  }
  EXPECT_LT(file_size(path), kLargestFile);
  for (const pid_t zombie : zombies) EXPECT_EQ(wait_status(zombie), 0);
}

/// Code is made, run, switched and released at random, also by forks that run what their parent has
/// released since. Each event holds the number in its site's name.
TEST_F(Ring, NeverGivesAnEventOrACountAnotherName) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    std::map<std::string, uint64_t> counts;
    {
      const Session session(path, {.ring_bytes = 64 << 10});
      std::deque<std::pair<uint64_t, std::unique_ptr<Loop>>> live;
      const auto name_of_count = [](uint64_t number) {
        return "count " + std::to_string(number % 7);
      };
      std::vector<pid_t> children;
      for (uint64_t step = 0; step < 3000; ++step) {
        const std::string name = std::to_string(step) + std::string(random() % 600, ' ');
        live.emplace_back(
            step, std::make_unique<Loop>(std::vector{snapshot(name), count(name_of_count(step))}));
        const auto& [number, loop] = live[random() % live.size()];
        ++counts[name_of_count(number)];
        if (random() % 200 == 0) {
          children.push_back(in_child([&, number = number, loop = loop.get()] {
            usleep(100'000);
            loop->run(1, number);
          }));
        } else {
          loop->run(1, number);
        }
        if (live.size() > 20) live.erase(live.begin() + static_cast<long>(random() % live.size()));
      }
      for (const pid_t child : children) EXPECT_EQ(wait_status(child), 0);
    }
    const LoadedTrace trace = load_trace(path);
    EXPECT_EQ(problems(trace.health), Lines{}) << seed;
    EXPECT_EQ(trace.counts, counts) << seed;
    EXPECT_LT(trace.sites.size(), 3000) << "nothing was pruned";
    EXPECT_GT(trace.events.size(), 50);
    for (const LoadedEvent& event : trace.events)
      ASSERT_EQ(event.value("i"), std::stoull(event.site->name));
  }
}

}  // namespace
}  // namespace jitprobe::test
