// The buffer, written from C++ as stubs write it, so that ThreadSanitizer can follow.
#include <array>
#include <atomic>
#include <latch>

#include "machine.h"
#include "recorder/recorder.h"
#include "runtime/lanes.h"
#include "runtime/tracing.h"
#include "tests/runtime/runtime_test.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

class Buffer : public RuntimeTest {
 protected:
  /// Ends when the result is destroyed.
  std::shared_ptr<void> record(const RecorderOptions& options = {}) const {
    auto recorder = std::make_shared<Recorder>(path, options);
    tracing::begin_session(recorder->path(), [&](Recording& recording) {
      tracing::write(recording, encode(rax_site(site_, "hit")));
    });
    return {nullptr, [recorder](void* /*none*/) {
              tracing::end_session();
              recorder->finish(format::Ending::closed, 0);
            }};
  }

  void write(uint64_t hits, uint64_t first = 0) const {
    for (uint64_t i = first; i < first + hits; ++i) {
      write_record(site_, true, std::as_bytes(std::span(&i, 1)));
    }
  }

  std::map<uint32_t, Indices> read_by_thread() const {
    std::map<uint32_t, Indices> threads;
    for (const LoadedEvent& event : load_sound_trace().events) {
      threads[event.tid].push_back(event.value("rax"));
    }
    return threads;
  }

 private:
  uint32_t site_ = tracing::reserve_id();
};

TEST_F(Buffer, GrowsUnderThreadsThatTakeOverEachOthersLanes) {
  {
    const auto session = record();
    in_threads(4, [&] {
      for (int i = 0; i < 25; ++i) in_threads(1, [&] { write(1000); });
    });
  }
  const auto threads = read_by_thread();
  EXPECT_EQ(threads.size(), 100);
  for (const auto& [tid, seen] : threads) EXPECT_EQ(seen, sequence(1000));
}

TEST_F(Buffer, ARingPassesChunksBetweenThreads) {
  {
    const auto session = record({.ring_bytes = 128 << 10});
    in_threads(6, [&] { write(50'000); });
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(problems(trace.health), Lines{});
  EXPECT_EQ(trace.events.size() + trace.health[Stat::overwritten_events], 300'000);
}

TEST_F(Buffer, SessionsComeAndGoUnderWriters) {
  std::atomic<uint64_t> rounds = 0;
  const auto work = [&](const std::stop_token& stop) {
    for (uint64_t i = 0; !stop.stop_requested(); i += 100) {
      write(100, i);
      rounds.fetch_add(1, std::memory_order_relaxed);
      std::this_thread::yield();
    }
  };
  const std::array threads = {std::jthread(work), std::jthread(work), std::jthread(work)};
  for (int i = 0; i < 10; ++i) {
    {
      const auto session = record();
      for (const uint64_t goal = rounds + 100; rounds < goal;) std::this_thread::yield();
    }
    const auto seen_by_thread = read_by_thread();
    EXPECT_FALSE(seen_by_thread.empty());
    for (const auto& [tid, seen] : seen_by_thread) EXPECT_EQ(seen, sequence(seen.size(), seen[0]));
  }
}

TEST_F(Buffer, GivesUpOnAnOwnRecorderThatWaitsForTheProgram) {
  struct Stuck : Source {
    uint64_t drain(const Outlet& /*outlet*/) override {
      is_free.wait();
      return UINT64_MAX;
    }
    std::latch is_free{1};
  } stuck;
  constexpr uint64_t kHits = 300'000;
  {
    const auto session = record({.sources = {&stuck}});
    write(kHits);
    stuck.is_free.count_down();
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_GT(trace.health[Stat::dropped_events], 0);
  EXPECT_EQ(trace.events.size() + trace.health[Stat::dropped_events], kHits);
}

TEST(ClockChoice, TakesTheCounterOnlyIfItIsInvariantAndTrusted) {
  const std::string trusted = std::string("hpet ") + machine::kCounterName + " ";
  EXPECT_EQ(choose_clock(true, trusted), format::Clock::counter);
  EXPECT_EQ(choose_clock(true, ""), format::Clock::counter);
  EXPECT_EQ(choose_clock(false, trusted), format::Clock::monotonic);
  EXPECT_EQ(choose_clock(true, "hpet acpi_pm "), format::Clock::monotonic);
  EXPECT_EQ(
      choose_clock(true, std::string("hyperv_clocksource_") + machine::kCounterName + "_page"),
      format::Clock::monotonic);
}

}  // namespace
}  // namespace jitprobe::test
