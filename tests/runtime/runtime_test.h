// What the runtime's tests share.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {

using trace::Stat;
using Indices = std::vector<uint64_t>;
using Lines = std::vector<std::string>;

class RuntimeTest : public testing::Test {
 protected:
  /// Fails the test if the trace has anything to warn of.
  LoadedTrace load_sound_trace() const {
    LoadedTrace trace = load_trace(path);
    EXPECT_EQ(trace.warnings, Lines{});
    return trace;
  }

  TempDir dir;
  std::filesystem::path path = dir / "trace.jpt";
};

inline Indices sequence(uint64_t size, uint64_t first = 0) {
  Indices all(size);
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// The values of "i" at the sites of this name, in the trace's order.
inline Indices indices(const LoadedTrace& trace, std::string_view name) {
  Indices all;
  for (const LoadedEvent& event : trace.events) {
    if (event.site->name == name) all.push_back(event.value("i"));
  }
  return all;
}

inline std::map<uint32_t, Indices> indices_by_thread(const LoadedTrace& trace) {
  std::map<uint32_t, Indices> all;
  for (const LoadedEvent& event : trace.events) all[event.tid].push_back(event.value("i"));
  return all;
}

/// The names of the counters of loss and damage that are not zero.
inline Lines problems(const trace::Health& health, Stat except = Stat::overwritten_events) {
  Lines names;
  for (size_t i = 0; i < trace::kStatCount; ++i) {
    const auto stat = static_cast<Stat>(i);
    if (stat != except && health[stat] > 0) names.emplace_back(name_of(stat));
  }
  return names;
}

/// Returns once all have ended.
inline void in_threads(int count, const std::function<void()>& work) {
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

inline pid_t in_child(const std::function<void()>& work) {
  const pid_t pid = fork();
  if (pid != 0) return pid;
  [&]() noexcept { work(); }();
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

inline int wait_status(pid_t pid) {
  int status = -1;
  waitpid(pid, &status, 0);
  return status;
}

/// QEMU's user mode accepts this advice, and ignores it.
inline bool is_emulated() {
  auto* mark = static_cast<char*>(
      mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(mark, 1, MADV_WIPEONFORK);
  *mark = 1;
  const int status = wait_status(in_child([&] { _exit(*mark); }));
  munmap(mark, 1);
  return status != 0;
}

}  // namespace jitprobe::test
