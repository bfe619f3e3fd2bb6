// What real probes leave in a trace: threads, processes, time and sessions.
#include <jitprobe/session.h>

#include <sched.h>
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <set>

#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"

namespace jitprobe::test {
namespace {

using namespace std::chrono_literals;
using Recording = RuntimeTest;
using Sessions = RuntimeTest;

constexpr uint64_t kRingBytes = 256 << 10;

int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

TEST_F(Recording, HoldsEveryEventOfManyThreadsAndProcessesInTimeOrder) {
  if (is_emulated()) GTEST_SKIP() << "QEMU 7.2 starts no thread in the fork of a threaded process";
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path);
    std::vector<pid_t> children(3);
    for (pid_t& child : children) {
      child = in_child([&] { in_threads(4, [&] { loop.run(10'000); }); });
    }
    in_threads(4, [&] { loop.run(10'000); });
    for (const pid_t child : children) EXPECT_EQ(wait_status(child), 0);
  }
  const LoadedTrace trace = load_sound_trace();
  EXPECT_TRUE(std::ranges::is_sorted(trace.events, {}, &LoadedEvent::time));
  EXPECT_EQ(trace.counts.at("hits"), 160'000);
  const auto threads = indices_by_thread(trace);
  EXPECT_EQ(threads.size(), 16);
  for (const auto& [tid, seen] : threads) EXPECT_EQ(seen, sequence(10'000));
}

// A processor may read its counter ahead of taking the lock, so turns are apart by what the manual
// promises. CMakeLists.txt runs this again with the other clocks, which need no pause.
TEST_F(Recording, OrdersThreadsThatTakeTurns) {
  const int64_t pause_ns = std::getenv("JITPROBE_CLOCK") != nullptr ? 0 : 2000;
  const Loop loop({snapshot("turn")});
  {
    const Session session(path);
    std::mutex mutex;
    uint64_t turn = 0;
    in_threads(4, [&] {
      for (int i = 0; i < 5000; ++i) {
        const std::scoped_lock lock(mutex);
        for (const int64_t start = now(); now() - start < pause_ns;) {
        }
        loop.run(1, turn++);
      }
    });
  }
  EXPECT_EQ(indices(load_sound_trace(), "turn"), sequence(20'000));
}

TEST_F(Recording, KeepsTheOrderOfUntimedEventsAroundProbesInCallbacks) {
  Probe untimed = snapshot("hit");
  untimed.timed = false;
  const Loop loop({untimed});
  uint64_t next = 0;
  const Loop nesting({callback([&](Context&) { loop.run(1, next++); })});
  {
    const Session session(path);
    while (next < 100) {
      loop.run(1, next++);
      nesting.run(1);
    }
  }
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(100));
}

TEST_F(Recording, TimesAgreeWithTheMonotonicClock) {
  constexpr int64_t kToleranceNs = 5000;
  const Loop loop({snapshot("hit")});
  std::vector<std::pair<int64_t, int64_t>> around(50);
  {
    const Session session(path);
    for (auto& [before, after] : around) {
      before = now();
      loop.run(1);
      after = now();
      std::this_thread::sleep_for(2ms);
    }
  }
  const LoadedTrace trace = load_sound_trace();
  ASSERT_EQ(trace.events.size(), around.size());
  for (size_t i = 0; i < around.size(); ++i) {
    EXPECT_GE(trace.events[i].time, around[i].first - kToleranceNs);
    EXPECT_LE(trace.events[i].time, around[i].second + kToleranceNs);
  }
}

TEST_F(Recording, PacksItsEventsAndGivesThePoolsRoomBack) {
  const Loop loop({snapshot("hit")});
  for (const uint64_t hits : {1, 10'000, 1'000'000}) {
    {
      const Session session(path);
      loop.run(hits);
    }
    EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(hits));
    EXPECT_LT(file_size(path), 20'000 + (6 * hits));
  }
}

TEST_F(Recording, NamesEachThread) {
  const Loop loop({snapshot("hit")});
  {
    const Session session(path);
    for (const char* name : {"first", "second"}) {
      in_threads(1, [&] {
        pthread_setname_np(pthread_self(), name);
        loop.run(1);
      });
    }
  }
  std::set<std::string> names;
  for (const auto& [tid, name] : load_sound_trace().thread_names) names.insert(name);
  EXPECT_EQ(names, (std::set<std::string>{"first", "second"}));
}

TEST_F(Recording, HasRoomForMoreThreadsThanThePoolHasChunks) {
  constexpr int kThreads = 150;
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path);
    std::latch all_done(kThreads);
    in_threads(kThreads, [&] {
      loop.run(3000);
      all_done.arrive_and_wait();
    });
  }
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(trace.counts.at("hits"), kThreads * 3000);
  const auto threads = indices_by_thread(trace);
  EXPECT_EQ(threads.size(), kThreads);
  for (const auto& [tid, seen] : threads) EXPECT_EQ(seen, sequence(3000));
}

TEST_F(Recording, OnOneCoreKeepsAllAndSaysHowLongItWaited) {
  constexpr uint64_t kHits = 600'000;
  const Loop loop({snapshot("hit")});
  const pid_t child = in_child([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    const Session session(path);
    loop.run(kHits);
  });
  EXPECT_EQ(wait_status(child), 0);
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices(trace, "hit"), sequence(kHits));
  // The pool holds under a third of them, and no event lies within a wait.
  EXPECT_GE(trace.waits.size(), 3);
  for (const auto& [begin, end] : trace.waits) {
    const auto next = std::ranges::upper_bound(trace.events, begin, {}, &LoadedEvent::time);
    EXPECT_GE(next->time, end);
  }
}

TEST_F(Recording, CountsExactlyAcrossThreadsAndChunksOfCounters) {
  const Loop hot({count("hot")});
  const Loop wide(std::vector(format::kCountersPerChunk + 1, count("wide")));
  {
    const Session session(path);
    in_threads(8, [&] {
      hot.run(1'000'000);
      wide.run(3);
    });
  }
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(trace.counts.at("hot"), 8'000'000);
  EXPECT_EQ(trace.counts.at("wide"), 8 * 3 * (format::kCountersPerChunk + 1));
}

TEST_F(Recording, KeepsDefinitionsThatSpanChunks) {
  std::string code(300'000, '\0');
  std::iota(code.begin(), code.end(), 0);
  {
    const Session session(path);
    register_code(code.data(), code.size(), "large");
    Loop({snapshot("after")}).run(3);
    release_code(code.data());
  }
  const LoadedTrace trace = load_sound_trace();
  EXPECT_TRUE(trace.code.at(0).bytes == code);
  EXPECT_EQ(indices(trace, "after"), sequence(3));
}

/// Not from statm, which under QEMU includes what the emulator keeps of each thread.
int64_t mapped_bytes() {
  std::ifstream maps("/proc/self/maps");
  uint64_t total = 0;
  for (std::string line; std::getline(maps, line);) {
    total +=
        std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return static_cast<int64_t>(total);
}

TEST_F(Recording, ShortLivedThreadsShareChunksAndMemory) {
  const Loop loop({snapshot("hit"), count("hits"), callback([](Context&) {})});
  {
    const Session session(path);
    const auto run_threads = [&](uint64_t first, uint64_t end) {
      for (uint64_t i = first; i < end; ++i) in_threads(1, [&] { loop.run(1, i); });
    };
    run_threads(0, 100);
    const int64_t before = mapped_bytes();
    run_threads(100, 1000);
    // A few more lanes, as a thread may be joined before the kernel is done with it.
    EXPECT_LT(mapped_bytes() - before, 200 << 20) << "a lane's stack has 8 MiB";
  }
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices(trace, "hit"), sequence(1000));
  EXPECT_EQ(indices_by_thread(trace).size(), 1000);
  EXPECT_EQ(trace.counts.at("hits"), 1000);
  EXPECT_LT(file_size(path), 200'000);
}

TEST_F(Sessions, FollowOneAnotherWithCodeFromBeforeAndKeepTheOldFile) {
  const Loop loop({snapshot("hit"), count("hits")});
  const mode_t mask = umask(0);
  for (const uint64_t first : {100, 200}) {
    loop.run(7);
    EXPECT_FALSE(is_recording());
    const Session session(path);
    EXPECT_TRUE(is_recording());
    EXPECT_THROW(Session{path}, Exception);
    loop.run(3, first);
  }
  umask(mask);
  EXPECT_EQ(dir.file_names(), (Lines{"trace.jpt", "trace.jpt.old"}));
  EXPECT_EQ(status(path).permissions(), std::filesystem::perms{0600});
  EXPECT_EQ(indices(load_trace(dir / "trace.jpt.old"), "hit"), sequence(3, 100));
  const LoadedTrace trace = load_sound_trace();
  EXPECT_EQ(indices(trace, "hit"), sequence(3, 200));
  EXPECT_EQ(trace.counts.at("hits"), 3);
  EXPECT_EQ(trace.code.at(0).name, "loop");
}

TEST_F(Sessions, StartAndEndWhileThreadsAreInProbes) {
  const Loop loop({snapshot("hit"), count("hits")});
  std::atomic<uint64_t> rounds = 0;
  const auto work = [&](const std::stop_token& stop) {
    for (uint64_t i = 0; !stop.stop_requested(); i += 1000, ++rounds) loop.run(1000, i);
  };
  const std::array threads = {std::jthread(work), std::jthread(work), std::jthread(work)};
  for (int i = 0; i < 20; ++i) {
    {
      const Session session(path, {.ring_bytes = kRingBytes});
      for (const uint64_t goal = rounds + 10; rounds < goal;) std::this_thread::sleep_for(100us);
    }
    const LoadedTrace trace = load_trace(path);
    EXPECT_EQ(problems(trace.health), Lines{});
    EXPECT_FALSE(trace.events.empty());
    for (const auto& [tid, seen] : indices_by_thread(trace)) {
      EXPECT_TRUE(std::ranges::is_sorted(seen));
    }
  }
}

}  // namespace
}  // namespace jitprobe::test
