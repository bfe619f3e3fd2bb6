// What real probes leave in a trace: threads, processes, time, rings and sessions.
#include <jitprobe/session.h>

#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <latch>

#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"

namespace jitprobe::test {
namespace {

using namespace std::chrono_literals;
using Recording = RuntimeTest;
using Ring = RuntimeTest;
using Sessions = RuntimeTest;
using Fork = RuntimeTest;

constexpr uint64_t kRingBytes = 256 << 10;
constexpr uint64_t kHitSize = 24;

int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

TEST_F(Recording, HoldsEveryEventOfManyThreadsAndProcessesInTimeOrder) {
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
// promises. CMakeLists.txt runs this again with the monotonic clock, which needs no pause.
TEST_F(Recording, OrdersThreadsThatTakeTurns) {
  const char* clock = std::getenv("JITPROBE_CLOCK");
  const int64_t pause_ns = clock != nullptr && clock == std::string("monotonic") ? 0 : 2000;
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

TEST_F(Recording, GrowsAndGivesBackWhatItDidNotUse) {
  const Loop loop({snapshot("hit", 60'000)});
  {
    const Session session(path);
    loop.run(1600);
  }
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(1600));
  EXPECT_EQ(chunks_in_file(), 1600 + 1);  // and one of definitions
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

TEST_F(Recording, CutOffYieldsEveryCompleteEvent) {
  const Loop loop({snapshot("hit")});
  {
    const Session session(path);
    loop.run(8000);
  }
  constexpr uint64_t kChunk = format::kChunkSize;
  constexpr uint64_t kFirstHit = sizeof(format::ChunkHeader) + sizeof(format::ThreadRecord);
  constexpr uint64_t kPerChunk = (kChunk - 1 - kFirstHit) / kHitSize;
  const std::string whole = read_bytes(path);
  for (const uint64_t kept :
       {kFirstHit, kFirstHit + kHitSize - 1, kFirstHit + kHitSize, kChunk / 2}) {
    // After the file's header, the definitions and one chunk of events.
    write_bytes(path, whole.substr(0, (3 * kChunk) + kept));
    const LoadedTrace trace = load_trace(path);
    EXPECT_EQ(indices(trace, "hit"), sequence(kPerChunk + ((kept - kFirstHit) / kHitSize)));
    EXPECT_EQ(problems(trace.health), Lines{"missing_bytes"});
  }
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
  EXPECT_LT(chunks_in_file(), 50);
}

TEST_F(Ring, KeepsExactlyTheLatestEventsAndSaysHowManyItOverwrote) {
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    loop.run(1'000'000);
  }
  const LoadedTrace trace = load_trace(path);
  const uint64_t overwritten = trace.health[Stat::overwritten_events];
  EXPECT_EQ(indices(trace, "hit"), sequence(1'000'000 - overwritten, overwritten));
  EXPECT_GT(trace.events.size() * kHitSize, kRingBytes * 7 / 10);
  EXPECT_EQ(trace.counts.at("hits"), 1'000'000);
  EXPECT_EQ(chunks_in_file(), (kRingBytes / format::kChunkSize) + 2);
  EXPECT_EQ(trace.warnings,
            Lines{"the ring overwrote " + trace::quantity(overwritten, "older event(s)") +
                  "; a larger ring keeps more"});
}

TEST_F(Ring, HasTheLatestOfEachOfMoreThreadsThanChunks) {
  constexpr uint64_t kHits = 200'000;
  const Loop loop({snapshot("hit")});
  {
    const Session session(path, {.ring_bytes = kRingBytes});
    const auto work = [&] {
      std::latch all_done(12);
      in_threads(12, [&] {
        loop.run(kHits);
        all_done.arrive_and_wait();
      });
    };
    const pid_t child = in_child(work);
    work();
    EXPECT_EQ(wait_status(child), 0);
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
  EXPECT_LE(chunks_in_file(), (kRingBytes / format::kChunkSize) + 24);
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

/// Each process hits code that it inherited, and code of its own with the same ids as a relative's.
void expect_family_is_recorded(const std::filesystem::path& path, pid_t (*split)()) {
  const Loop inherited({snapshot("inherited"), count("inherited")});
  pid_t child = 0;
  {
    const Session session(path);
    inherited.run(1, 0);
    child = split();
    if (child == 0) {
      inherited.run(1, 1);
      const Loop own({snapshot("child"), count("child")});
      own.run(2);
      const pid_t grandchild = split();
      if (grandchild == 0) {
        Loop({snapshot("grandchild"), count("grandchild")}).run(4);
        inherited.run(1, 2);
        own.run(1, 2);
        _exit(0);
      }
      _exit(wait_status(grandchild) == 0 ? 0 : 1);
    }
    const Loop own({snapshot("parent"), count("parent")});
    own.run(5);
    EXPECT_EQ(wait_status(child), 0);
    inherited.run(1, 3);
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(trace.warnings, Lines{});
  const std::map<std::string, uint64_t> hits = {
      {"inherited", 4}, {"child", 3}, {"grandchild", 4}, {"parent", 5}};
  EXPECT_EQ(trace.counts, hits);
  for (const auto& [name, total] : hits) EXPECT_EQ(indices(trace, name), sequence(total)) << name;
  EXPECT_EQ(indices_by_thread(trace).at(child), (Indices{1, 0, 1}));
  for (const LoadedEvent& event : trace.events) EXPECT_EQ(event.pid, event.tid);
}

TEST_F(Fork, RecordsThreeGenerations) { expect_family_is_recorded(path, fork); }

bool forks_wipe_memory() {
  auto* mark = static_cast<char*>(
      mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(mark, 1, MADV_WIPEONFORK);
  *mark = 1;
  const int status = wait_status(in_child([&] { _exit(*mark); }));
  munmap(mark, 1);
  return status == 0;
}

TEST_F(Fork, NeedsNoHandlerOfLibc) {
  if (!forks_wipe_memory()) GTEST_SKIP() << "MADV_WIPEONFORK is ignored, as by QEMU";
  expect_family_is_recorded(
      path, [] { return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); });
}

TEST_F(Fork, WorksInsideACallback) {
  pid_t child = -1;
  const Loop loop({snapshot("hit"), callback([&](Context&) {
                     if (child < 0) child = fork();
                   })});
  {
    const Session session(path);
    loop.run(5000);
    if (child == 0) _exit(0);
    EXPECT_EQ(wait_status(child), 0);
  }
  const auto threads = indices_by_thread(load_sound_trace());
  EXPECT_EQ(threads.at(getpid()), sequence(5000));
  EXPECT_EQ(threads.at(child), sequence(4999, 1));
}

TEST_F(Fork, AChildGoesOnRecordingAfterTheSessionHasEnded) {
  const Loop loop({snapshot("hit")});
  pid_t child = 0;
  {
    const Session session(path);
    child = in_child([&] {
      loop.run(1);
      raise(SIGSTOP);
      loop.run(49'999, 1);
    });
    waitpid(child, nullptr, WUNTRACED);
  }
  kill(child, SIGCONT);
  EXPECT_EQ(wait_status(child), 0);
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(50'000));
}

}  // namespace
}  // namespace jitprobe::test
