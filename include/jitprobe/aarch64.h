// What a callback can reach on AArch64 alone.
#pragma once

#include <jitprobe/context.h>

#include <cstdint>

namespace jitprobe {

/// FPSR. Context::fp_control() is FPCR, and Context::flags() is NZCV.
inline uint32_t& fp_status(Context& context) {
  return context.saved<uint32_t>(RegisterBank::flags, 2);
}

}  // namespace jitprobe
