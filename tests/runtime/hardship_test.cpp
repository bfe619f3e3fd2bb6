// Recording where things go wrong: kills, limits, and programs that pull the rug.
#include <jitprobe/session.h>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <latch>
#include <random>

#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"
#include "tests/support/command.h"
#include "trace/io/read_file.h"

namespace jitprobe::test {
namespace {

/// Checks that the indices count from 0, without keeping the events.
struct SequenceCheck : trace::Sink {
  void on_hits(std::span<const trace::Hit> hits) override {
    for (const trace::Hit& hit : hits) {
      uint64_t index = 0;
      std::memcpy(&index, hit.values.data(), sizeof index);
      if (seen++ == 0) first = index;
      if (index != first + seen - 1) ++out_of_place;
    }
  }
  void on_count(const trace::Site& /*site*/, const trace::Process& /*in*/, uint64_t hits) override {
    counted += hits;
  }

  uint64_t first = 0;
  uint64_t seen = 0;
  uint64_t out_of_place = 0;
  uint64_t counted = 0;
};

class Hardship : public RuntimeTest {
 protected:
  /// For a child, in which `restrict_process` leaves room for only a part of the events.
  void expect_loss_is_counted(int error, const std::function<void()>& restrict_process) const {
    constexpr uint64_t kHits = 100'000;
    const Loop loop({snapshot("hit", 4000), count("hits")});
    const std::filesystem::path messages = dir / "messages";
    dup2(creat(messages.c_str(), 0600), STDERR_FILENO);
    restrict_process();
    {
      const Session session(path);
      errno = EDOM;
      loop.run(kHits);
      EXPECT_EQ(errno, EDOM);
      EXPECT_EQ(read_bytes(messages),
                "jitprobe: the trace file can't grow: the disk is nearly full, or a limit is "
                "reached. The program runs on, and lost events are counted.\n");
    }
    SequenceCheck check;
    const trace::Health health = trace::read_file(path, check);
    EXPECT_EQ(health.growth_error, error);
    EXPECT_EQ(problems(health), Lines{"dropped_events"});
    EXPECT_GT(check.seen, 100);
    EXPECT_EQ(check.first + check.out_of_place, 0);
    EXPECT_EQ(check.seen + health[Stat::dropped_events], kHits);
    EXPECT_EQ(check.counted, kHits);
  }
};

void limit(int resource, uint64_t bytes) {
  const rlimit both{bytes, bytes};
  ASSERT_EQ(setrlimit(resource, &both), 0);
}

TEST_F(Hardship, SigkillAtRandomMomentsLosesNothingCommitted) {
  auto* finished = static_cast<std::atomic<uint64_t>*>(
      mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  // Large enough that much of the time goes into changing chunks.
  const Loop loop({snapshot("hit", 2000), count("hits")});
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (int trial = 0; trial < 200; ++trial) {
    *finished = 0;
    {
      const Session session(path, {.ring_bytes = trial % 2 == 0 ? 0 : 256U << 10});
      const pid_t child = in_child([&] {
        // Its own timer, so that a busy machine can't let it run on and on.
        sigevent event{.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
        timer_t timer{};
        const itimerspec delay{
            .it_value = {.tv_nsec = 1 + static_cast<long>(random() % 1'500'000)}};
        timer_create(CLOCK_MONOTONIC, &event, &timer);
        timer_settime(timer, 0, &delay, nullptr);
        for (;; ++*finished) loop.run(1, *finished);
      });
      random.discard(1);
      ASSERT_EQ(wait_status(child), SIGKILL);
    }
    SequenceCheck check;
    const trace::Health health = trace::read_file(path, check);
    ASSERT_EQ(problems(health), Lines{}) << trial;
    ASSERT_EQ(check.out_of_place, 0);
    ASSERT_EQ(check.first, health[Stat::overwritten_events]);
    // The kill may fall between a hit and the child's note of it.
    ASSERT_LE(check.first + check.seen - *finished, 1);
    ASSERT_LE(check.counted - *finished, 1);
  }
}

TEST_F(Hardship, ALimitOnFileSize) {
  EXPECT_EQ(wait_status(in_child(
                [&] { expect_loss_is_counted(EFBIG, [] { limit(RLIMIT_FSIZE, 1'000'000); }); })),
            0);
}

TEST_F(Hardship, AThreadWhoseFirstHitFindsNoAddressSpace) {
  if (is_emulated()) GTEST_SKIP() << "QEMU ignores the limit";
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path);
    const pid_t child = in_child([&] {
      std::latch is_exhausted(1);
      std::atomic<int> steps = 0;
      const std::jthread thread([&] {
        ++steps;
        is_exhausted.wait();
        loop.run(1000);
        _exit(0);
      });
      while (steps == 0) std::this_thread::yield();
      limit(RLIMIT_AS, 0);
      is_exhausted.count_down();
    });
    EXPECT_EQ(wait_status(child), 0);
  }
  const LoadedTrace trace = load_trace(path);
  EXPECT_EQ(indices(trace, "hit"), sequence(1000));
  EXPECT_EQ(trace.counts.at("hits") + trace.health[Stat::dropped_events], 1000);
}

TEST_F(Hardship, AnAllowListOfTheSystemCallsThatTheManualNames) {
  if (is_emulated()) GTEST_SKIP() << "QEMU has no seccomp";
  constexpr uint64_t kHits = 500'000;
  const Loop loop({snapshot("hit")});
  std::vector<sock_filter> filter = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const uint32_t call : {SYS_clock_gettime, SYS_futex, SYS_getpid, SYS_gettid, SYS_madvise,
                              SYS_mmap, SYS_munmap, SYS_rt_sigprocmask, SYS_exit_group}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));
  const sock_fprog program = {static_cast<uint16_t>(filter.size()), filter.data()};
  {
    const Session session(path);
    const pid_t child = in_child([&] {
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
      loop.run(kHits);
      syscall(SYS_exit_group, 0);
    });
    EXPECT_EQ(wait_status(child), 0);
  }
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(kHits));
}

TEST_F(Hardship, ATraceThatIsEmptiedUnderASession) {
  if (is_emulated()) GTEST_SKIP() << "QEMU crashes where the kernel would return EFAULT";
  const Loop loop({snapshot("hit"), count("hits")});
  {
    const Session session(path);
    loop.run(1000);
    resize_file(path, 0);
    loop.run(500'000);
  }
  EXPECT_EQ(load_trace(path).warnings,
            Lines{"events are missing: the trace was emptied while it was being recorded"});
}

TEST_F(Hardship, AForkOfAnInitThatNeverProbes) {
  constexpr int kNotAllowed = 77;
  const Loop loop({snapshot("hit")});
  int status = 0;
  {
    const Session session(path);
    status = wait_status(in_child([&] {
      if (unshare(CLONE_NEWPID) != 0) _exit(kNotAllowed);
      const pid_t init = in_child([&] {
        // Until its pid means nothing outside, or something else.
        for (int i = 0; i < 30; ++i) wait_status(in_child([] {}));
        const pid_t child = in_child([&] {
          loop.run(10);
          usleep(1'200'000);
          loop.run(99'990, 10);
        });
        EXPECT_EQ(wait_status(child), 0);
      });
      EXPECT_EQ(wait_status(init), 0);
    }));
  }
  if (WEXITSTATUS(status) == kNotAllowed) GTEST_SKIP() << "may not make a pid namespace";
  EXPECT_EQ(status, 0);
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(100'000));
}

TEST_F(Hardship, APoolThatAPowerCutHasZeroed) {
  const Loop loop({snapshot("hit")});
  wait_status(in_child([&] {
    const Session session(path);
    loop.run(10);
    raise(SIGKILL);
  }));
  ASSERT_EQ(problems(load_trace(path).health), Lines{});
  const std::string zeros(size_t{2} * format::kChunkSize, '\0');
  std::fstream(path).seekp(format::kChunkSize) << zeros;
  EXPECT_EQ(load_trace(path).health[Stat::damaged_chunks], 2);
}

TEST_F(Hardship, AFullDisk) {
  constexpr int kNotAllowed = 77;
  const TempDir disk;
  path = disk / "trace.jpt";
  const int status = wait_status(in_child([&] {
    if (unshare(CLONE_NEWNS) != 0 || mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("tmpfs", disk.path().c_str(), "tmpfs", 0, "size=4m") != 0) {
      _exit(kNotAllowed);
    }
    expect_loss_is_counted(ENOSPC, [] {});
    EXPECT_GT(space(disk.path()).available, 100'000) << "the program needs room too";
  }));
  if (WEXITSTATUS(status) == kNotAllowed) GTEST_SKIP() << "may not mount a file system";
  EXPECT_EQ(status, 0);
}

TEST_F(Hardship, AProgramThatClosesAllDescriptorsAndUsesTheirNumbers) {
  const Loop loop({snapshot("hit", 60'000)});
  const pid_t child = in_child([&] {
    const Session session(path);
    loop.run(1);
    close_range(0, ~0U, 0);
    const int own = creat((dir / "own").c_str(), 0600);
    for (int fd = 3; fd < 300; ++fd) dup2(own, fd);
    loop.run(599, 1);
    EXPECT_LT(write(STDOUT_FILENO, "x", 1), 0) << "stdout stays closed";
  });
  EXPECT_EQ(wait_status(child), 0);
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(600));
  EXPECT_EQ(read_bytes(dir / "own"), "");
}

TEST_F(Hardship, AProgramWhoseStdoutIsClosed) {
  const Loop loop({snapshot("hit")});
  const pid_t child = in_child([&] {
    close(STDOUT_FILENO);
    const Session session(path);
    loop.run(10'000);
    EXPECT_LT(write(STDOUT_FILENO, "x", 1), 0);
  });
  EXPECT_EQ(wait_status(child), 0);
  EXPECT_EQ(indices(load_sound_trace(), "hit"), sequence(10'000));
}

TEST_F(Hardship, TheMonotonicClockStandsInForTheCounter) {
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  const int64_t before = now();
  const CommandResult result = run_command(
      {"env", "JITPROBE_CLOCK=monotonic", PROBED_PROGRAM, "session", path, "hit", "5000"});
  EXPECT_EQ(result.status, 0);
  const LoadedTrace trace = load_sound_trace();
  ASSERT_EQ(indices(trace, "hit"), sequence(5000));
  EXPECT_GT(trace.events.front().time, before);
  EXPECT_GT(trace.events.back().time, trace.events.front().time);
  EXPECT_LT(trace.events.back().time, now());
  EXPECT_EQ(read_bytes(path).at(offsetof(format::FileHeader, clock)),
            static_cast<char>(format::Clock::monotonic));
}

TEST_F(Hardship, ATraceOverFourGigabytes) {
  constexpr uint64_t kHits = 66'500;
  if (space(dir.path()).available < uint64_t{8} << 30) GTEST_SKIP() << "needs 8 GiB of disk";
  const Loop loop({snapshot("hit", 65'000 - 32)});
  {
    const Session session(path);
    loop.run(kHits);
  }
  EXPECT_GT(file_size(path), uint64_t{1} << 32);
  SequenceCheck check;
  EXPECT_EQ(warnings(trace::read_file(path, check)), Lines{});
  EXPECT_EQ(check.seen, kHits);
  EXPECT_EQ(check.first + check.out_of_place, 0);
}

}  // namespace
}  // namespace jitprobe::test
