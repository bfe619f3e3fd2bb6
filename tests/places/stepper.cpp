// A program without probes. It prints how often it has called `triple`, and the sum of the
// arguments.
//
//   stepper MODE CALLS      MODE is plain, threads, fork, wait or generated
#include <jitprobe/jitprobe.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>

extern "C" uint64_t triple(uint64_t value, const char* text);
extern "C" const char triple_end[];

asm(R"(
  .intel_syntax noprefix
  .pushsection .text
  .globl triple, triple_end
  .type triple, @function
triple:
  lea rax, [rdi + rdi * 2]  # +0
  push rax                  # +4
  pop rax                   # +5
  ret                       # +6
triple_end:
  .size triple, . - triple
  .popsection
  .att_syntax
)");

namespace {

std::atomic<uint64_t> calls = 0;
std::atomic<uint64_t> sum = 0;

void run(decltype(&triple) function, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) sum += function(i, "text") / 3;
  calls += count;
}

/// Each piece takes the place of the one before.
void run_generated(uint64_t count) {
  const size_t size = triple_end - reinterpret_cast<const char*>(triple);
  void* code =
      mmap(nullptr, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (const char* name : {"block", "other", "block"}) {
    std::memcpy(code, reinterpret_cast<const void*>(triple), size);
    jitprobe_register_code(code, size, name);
    run(reinterpret_cast<decltype(&triple)>(code), count);
    jitprobe_release_code(code);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  const uint64_t count = std::stoull(argv[2]);
  if (mode == "wait") std::getchar();
  if (mode == "threads") {
    const std::jthread first(run, triple, count);
    const std::jthread second(run, triple, count);
  }
  const bool is_child = mode == "fork" && fork() == 0;
  mode == "generated" ? run_generated(count) : run(triple, count);
  if (is_child) _exit(0);
  wait(nullptr);
  std::printf("%lu,%lu\n", calls.load(), sum.load());
}
