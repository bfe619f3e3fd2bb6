// The general registers that a sample holds.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "runtime/format.h"

namespace jitprobe {

/// In the order of the kernel's asm/perf_regs.h, without the pc and the flags.
inline std::span<const std::string_view> general_registers(format::Architecture architecture) {
  static constexpr auto kX86 =
      std::to_array<std::string_view>({"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp", "r8",
                                       "r9", "r10", "r11", "r12", "r13", "r14", "r15"});
  static constexpr auto kArm = std::to_array<std::string_view>(
      {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
       "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
       "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"});
  if (architecture == format::Architecture::x86_64) return kX86;
  if (architecture == format::Architecture::aarch64) return kArm;
  return {};
}

}  // namespace jitprobe
