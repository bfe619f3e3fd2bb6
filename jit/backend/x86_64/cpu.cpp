#include "jit/backend/x86_64/cpu.h"

#include <cpuid.h>

#include <cstdlib>
#include <string_view>

extern "C" {
jitprobe::x86_64::Cpu jitprobe_cpu;
}

namespace jitprobe::x86_64 {
namespace {

struct Leaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

Leaf read_cpuid(unsigned number, unsigned subleaf) {
  Leaf leaf;
  __get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

constexpr uint32_t kApxState = 1 << 19;

/// The parts of the state that the CPU has and the kernel has turned on.
uint32_t enabled_state() {
  uint32_t low = 0;
  asm("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

Cpu detect() {
  const char* setting = std::getenv("JITPROBE_CPU");
  const std::string_view limit = setting != nullptr ? setting : "";
  Cpu found{.vector_size = 16, .has_lahf = false, .has_xgetbv1 = false, .has_apx = false};
  if (limit == "sse2") return found;

  found.has_lahf = (read_cpuid(0x80000001, 0).ecx & bit_LAHF_LM) != 0;
  __builtin_cpu_init();  // These also ask whether the kernel has turned the feature on.
  if (!__builtin_cpu_supports("avx")) return found;
  found.vector_size = 32;
  found.has_xgetbv1 = (read_cpuid(0xd, 1).eax & 4) != 0;
  if (limit == "avx") return found;

  found.has_apx = (enabled_state() & kApxState) != 0;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")) {
    found.vector_size = 64;
  }
  return found;
}

}  // namespace

const Cpu& cpu() {
  static const Cpu& detected = jitprobe_cpu = detect();
  return detected;
}

}  // namespace jitprobe::x86_64
