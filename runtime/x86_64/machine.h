// The little that the runtime needs to know about x86-64.
#pragma once

#include <cpuid.h>

#include <array>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe::machine {

inline constexpr format::Architecture kArchitecture = format::Architecture::x86_64;

/// The kernel's name for the counter as a clock source.
inline constexpr const char* kCounterName = "tsc";

/// As a stub reads it by default: perhaps ahead of the instructions before.
inline uint64_t read_counter_early() { return __builtin_ia32_rdtsc(); }

inline uint64_t read_counter() {
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high));
  return uint64_t{high} << 32 | low;
}

/// Whether the counter keeps its rate through changes of frequency and sleep states.
inline bool counter_is_invariant() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx >> 8 & 1) != 0;
}

/// Every bit of an address counts.
inline uint64_t without_tag(uint64_t address) { return address; }

[[gnu::always_inline]] inline long system_call(long number, const std::array<long, 6>& arguments) {
  // No call may come between the registers and their use, and under a sanitizer each load is one.
  const long a = arguments[0], b = arguments[1], c = arguments[2];
  const long d = arguments[3], e = arguments[4], f = arguments[5];
  register long fourth asm("r10") = d;
  register long fifth asm("r8") = e;
  register long sixth asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace jitprobe::machine
