// workload ROUNDS: three threads in two processes nap and spin inside regions, and a fourth and
// fifth play ping-pong ROUNDS times. Each prints its tid and the kernel's own counts as it ends.
#include <jitprobe/asmjit.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

namespace {

using Mark = void (*)();

Mark make_mark(asmjit::JitRuntime& runtime, uint32_t id, const char* name) {
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  asmjit::x86::Assembler a(&code);
  jitprobe::MacroAssembler masm(a);
  masm.mark(id, name);
  a.ret();
  return masm.finalize<Mark>(runtime, name);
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

void play(int from, int to, long rounds, Mark mark) {
  char ball = 0;
  for (long i = 0; i < rounds && read(from, &ball, 1) == 1 && write(to, &ball, 1) == 1; ++i) mark();
  print_counts();
}

}  // namespace

int main(int argc, char** argv) {
  asmjit::JitRuntime runtime;
  const Mark start = make_mark(runtime, 1, "START_WORK");
  const Mark stop = make_mark(runtime, 2, "STOP_WORK");
  const Mark bounce = make_mark(runtime, 3, "bounce");
  const auto work = [&] {
    start();
    for (int i = 0; i < 20; ++i) usleep(1000);
    for (const long end = cpu_microseconds() + 5000; cpu_microseconds() < end;) {
    }
    stop();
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
  const long rounds = std::atol(argv[1]);
  const std::jthread left(play, ping[0], pong[1], rounds, bounce);
  const std::jthread right(play, pong[0], ping[1], rounds, bounce);
  const std::jthread worker(work);
  work();
  wait(nullptr);
}
