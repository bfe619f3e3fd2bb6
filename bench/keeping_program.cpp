// keeping_program counting|random THREADS HITS [TRACE] runs a loop round one snapshot of two
// registers, in each thread. With TRACE it has a Session. It prints the nanoseconds for each hit of
// a thread, and the bytes of memory that recording has added at most.
#include <jitprobe/asmjit.h>
#include <jitprobe/session.h>

#include <fstream>
#include <iostream>
#include <latch>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "bench/loop.h"

namespace {

using namespace jitprobe::bench;
namespace x86 = asmjit::x86;

uint64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

/// A step of xorshift64, from rsi into both registers.
void emit_random(x86::Assembler& a, const x86::Gp& into) {
  for (const int shift : {13, -7, 17}) {
    a.mov(x86::rax, x86::rsi);
    shift > 0 ? a.shl(x86::rax, shift) : a.shr(x86::rax, -shift);
    a.xor_(x86::rsi, x86::rax);
  }
  a.mov(into, x86::rsi);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw jitprobe::Exception("usage: keeping_program VALUES THREADS HITS [TRACE]");
  const bool is_random = argv[1] == std::string("random");
  const int thread_count = std::stoi(argv[2]);
  const uint64_t hits = std::stoull(argv[3]);
  const uint64_t before = peak_resident_bytes();
  const double nanoseconds = nanoseconds_of([&] {
    std::optional<jitprobe::Session> session;
    if (argc > 4) session.emplace(argv[4]);
    asmjit::JitRuntime runtime;
    asmjit::CodeHolder code;
    code.init(runtime.environment());
    x86::Assembler a(&code);
    jitprobe::MacroAssembler masm(a);
    emit_loop(a, [&] {
      if (!is_random) return masm.snapshot("two", x86::rdi, x86::rsi);
      emit_random(a, x86::rcx);
      emit_random(a, x86::rdx);
      masm.snapshot("two", x86::rcx, x86::rdx);
    });
    const auto loop = masm.finalize<Loop>(runtime, "bench");
    std::latch all_done(thread_count);
    std::vector<std::jthread> threads(thread_count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        loop(hits, kPayload);
        all_done.arrive_and_wait();
      });
    }
  });
  std::cout << nanoseconds / static_cast<double>(hits) << ' ' << peak_resident_bytes() - before
            << '\n';
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
