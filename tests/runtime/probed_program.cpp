// probed_program STEP... does each step in turn. Its events are called "hit", and count from 0.
#include <jitprobe/session.h>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "tests/runtime/loop.h"

using namespace jitprobe::test;

int main(int /*argc*/, char** argv) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  signal(SIGSEGV, SIG_DFL);  // A sanitizer has a handler.

  const Loop loop({snapshot("hit"), count("hits")});
  uint64_t hits = 0;
  std::optional<jitprobe::Session> session;
  for (char** next = argv + 1; *next != nullptr;) {
    const std::string_view step = *next++;
    if (step == "hit") {
      const uint64_t more = std::stoull(*next++);
      loop.run(more, hits);
      hits += more;
    } else if (step == "session") {
      session.emplace(*next++);
    } else if (step == "end") {
      session.reset();
    } else if (step == "exec") {
      execvp(*next, next);
    } else if (step == "run") {
      if (std::system(*next++) != 0) return 4;
    } else if (step == "chain") {
      // Each generation hits, and waits for the next.
      for (int left = std::stoi(*next++); left > 0 && fork() == 0; --left) loop.run(1, hits++);
      wait(nullptr);
    } else if (step == "fault") {
      reinterpret_cast<void (*)()>(&hits)();
    } else if (step == "abort") {
      std::abort();
    } else if (step == "kill") {
      raise(SIGKILL);
    } else if (step == "_exit") {
      _exit(3);
    } else {
      return 2;
    }
  }
}
