// The state that trampolines.S saves for a callback.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "jit/sites/dispatch.h"
#include "runtime/lanes.h"

namespace jitprobe::aarch64 {

inline constexpr uint32_t kSp = 31;
inline constexpr uint32_t kVectorCount = 32;
inline constexpr uint32_t kNeonSize = 16;

/// The room for z0 to z31, p0 to p15 and ffr, which are stored in that order.
constexpr size_t sve_state_size(size_t vector_size) {
  return (kVectorCount * vector_size) + (17 * vector_size / 8);
}

inline constexpr size_t kLargestSveState = sve_state_size(256);

/// The ids of RegisterBank::flags.
inline constexpr uint8_t kNzcv = 0;
inline constexpr uint8_t kFpcr = 1;
inline constexpr uint8_t kFpsr = 2;

}  // namespace jitprobe::aarch64

struct jitprobe_context {         // NOLINT(readability-identifier-naming)
  std::array<uint64_t, 32> gprs;  ///< the last is sp
  uint64_t pc;
  uint64_t nzcv;
  uint64_t fpcr;
  uint64_t fpsr;
  uint64_t vector_size;  ///< the thread's SVE vector length in bytes, or 16 without SVE
  jitprobe::Lane* lane;
  jitprobe::SiteNumber number;
  alignas(16) std::array<std::byte, jitprobe::aarch64::kLargestSveState> vectors;
};

namespace jitprobe::aarch64 {

using State = jitprobe_context;

/// Releases the lane, and goes on in the program with exactly this state.
[[noreturn]] void resume_by_sigreturn(const State& state) noexcept;

}  // namespace jitprobe::aarch64
