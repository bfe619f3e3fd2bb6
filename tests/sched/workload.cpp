// workload ROUNDS: three threads in two processes nap and spin inside regions, and a fourth and
// fifth play ping-pong ROUNDS times. Each prints its tid and the kernel's own counts as it ends.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "tests/runtime/loop.h"

namespace {

using jitprobe::test::Loop;

Loop make_mark(uint32_t id, const char* name) {
  return Loop({{.kind = jitprobe::ProbeKind::mark, .name = name, .mark_id = id}});
}

long cpu_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (now.tv_sec * 1'000'000) + (now.tv_nsec / 1000);
}

void print_counts() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  dprintf(STDOUT_FILENO, "%d %ld %ld\n", gettid(), usage.ru_nvcsw, usage.ru_nivcsw);
}

void play(int from, int to, long rounds, const Loop* mark) {
  char ball = 0;
  for (long i = 0; i < rounds && read(from, &ball, 1) == 1 && write(to, &ball, 1) == 1; ++i)
    mark->run(1);
  print_counts();
}

}  // namespace

int main(int argc, char** argv) {
  const Loop start = make_mark(1, "START_WORK");
  const Loop stop = make_mark(2, "STOP_WORK");
  const Loop bounce = make_mark(3, "bounce");
  const auto work = [&] {
    start.run(1);
    for (int i = 0; i < 20; ++i) usleep(1000);
    for (const long end = cpu_microseconds() + 5000; cpu_microseconds() < end;) {
    }
    stop.run(1);
    print_counts();
  };
  if (fork() == 0) {
    work();
    _exit(0);
  }
  std::array<int, 2> ping{};
  std::array<int, 2> pong{};
  if (argc != 2 || pipe(ping.data()) != 0 || pipe(pong.data()) != 0) return 2;
  if (write(ping[1], "o", 1) != 1) return 1;
  const long rounds = std::strtol(argv[1], nullptr, 10);
  const std::jthread left(play, ping[0], pong[1], rounds, &bounce);
  const std::jthread right(play, pong[0], ping[1], rounds, &bounce);
  const std::jthread worker(work);
  work();
  wait(nullptr);
}
