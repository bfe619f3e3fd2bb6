// What forks leave in a trace.
#include <jitprobe/session.h>

#include <sched.h>
#include <sys/syscall.h>

#include <csignal>

#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"

namespace jitprobe::test {
namespace {

using Fork = RuntimeTest;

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

TEST_F(Fork, NeedsNoHandlerOfLibc) {
  if (is_emulated()) GTEST_SKIP() << "MADV_WIPEONFORK is ignored, as by QEMU";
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
