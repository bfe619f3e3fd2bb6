// The generated loop that every in-process row times, so that rows differ only in its body.
#pragma once

#include <asmjit/x86.h>
#include <jitprobe/exception.h>

#include <cstdint>

#include "bench/harness.h"

namespace jitprobe::bench {

/// rdi counts down to 1, and rsi holds `payload`.
using Loop = void (*)(uint64_t hits, uint64_t payload);

inline constexpr uint64_t kPayload = 42;
inline constexpr uint64_t kRingBytes = 1 << 20;
/// Enough for a peer to go round its ring a few times, so that its pages are all mapped.
inline constexpr uint64_t kWarmUpHits = 200'000;
inline constexpr uint64_t kHits = 2'000'000;

void emit_loop(asmjit::x86::Assembler& a, const std::invocable auto& emit_body) {
  const asmjit::Label again = a.newLabel();
  a.align(asmjit::AlignMode::kCode, 64);
  a.bind(again);
  emit_body();
  a.dec(asmjit::x86::rdi);
  a.jnz(again);
  a.ret();
}

/// A loop without our probes. It lives as long as `runtime`.
Loop plain_loop(asmjit::JitRuntime& runtime, const auto& emit_body) {
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  asmjit::x86::Assembler a(&code);
  emit_loop(a, [&] { emit_body(a); });
  Loop loop = nullptr;
  if (runtime.add(&loop, &code) != asmjit::kErrorOk) throw Exception("no executable memory");
  return loop;
}

inline double nanoseconds_per_hit(Loop loop, uint64_t hits) {
  return nanoseconds_of([&] { loop(hits, kPayload); }) / static_cast<double>(hits);
}

inline double warm_nanoseconds_per_hit(Loop loop) {
  loop(kWarmUpHits, kPayload);
  return nanoseconds_per_hit(loop, kHits);
}

}  // namespace jitprobe::bench
