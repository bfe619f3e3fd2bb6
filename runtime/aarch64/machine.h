// The little that the runtime needs to know about AArch64.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe::machine {

inline constexpr format::Architecture kArchitecture = format::Architecture::aarch64;

/// The kernel's name for the counter as a clock source.
inline constexpr const char* kCounterName = "arch_sys_counter";

inline uint64_t read_counter() {
  uint64_t ticks = 0;
  asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

/// The architecture demands a fixed rate.
inline bool counter_is_invariant() { return true; }

[[gnu::always_inline]] inline long system_call(long number, const std::array<long, 6>& arguments) {
  register long call asm("x8") = number;
  register long first asm("x0") = arguments[0];
  register long second asm("x1") = arguments[1];
  register long third asm("x2") = arguments[2];
  register long fourth asm("x3") = arguments[3];
  register long fifth asm("x4") = arguments[4];
  register long sixth asm("x5") = arguments[5];
  asm volatile("svc 0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "memory");
  return first;
}

}  // namespace jitprobe::machine
