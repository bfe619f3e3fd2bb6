// The little that the runtime needs to know about AArch64.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe::machine {

inline constexpr format::Architecture kArchitecture = format::Architecture::aarch64;

/// The kernel's name for the counter as a clock source.
inline constexpr const char* kCounterName = "arch_sys_counter";

/// As a stub reads it by default: perhaps ahead of the instructions before.
inline uint64_t read_counter_early() {
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

inline uint64_t read_counter() {
  uint64_t ticks = 0;
  asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

/// The architecture demands a fixed rate.
inline bool counter_is_invariant() { return true; }

/// A load ignores the top byte of an address, but a system call does not.
inline uint64_t without_tag(uint64_t address) { return address << 8 >> 8; }

[[gnu::always_inline]] inline long system_call(long number, const std::array<long, 6>& arguments) {
  // No call may come between the registers and their use, and under a sanitizer each load is one.
  const long a = arguments[0], b = arguments[1], c = arguments[2];
  const long d = arguments[3], e = arguments[4], f = arguments[5];
  register long call asm("x8") = number;
  register long first asm("x0") = a;
  register long second asm("x1") = b;
  register long third asm("x2") = c;
  register long fourth asm("x3") = d;
  register long fifth asm("x4") = e;
  register long sixth asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "memory");
  return first;
}

}  // namespace jitprobe::machine
