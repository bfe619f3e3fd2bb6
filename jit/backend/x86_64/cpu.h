// Which instructions the probes may use.
#pragma once

#include <cstdint>

namespace jitprobe::x86_64 {

/// trampolines.S reads it too.
struct Cpu {
  uint32_t vector_size;  ///< 16 with SSE2, 32 with AVX, 64 with AVX-512 F and BW
  bool has_lahf;
  bool has_xgetbv1;  ///< can tell which parts of the state are in use
  bool has_apx;      ///< r16 to r31
};

/// JITPROBE_CPU=sse2 or avx holds it down to that level.
const Cpu& cpu();

}  // namespace jitprobe::x86_64
