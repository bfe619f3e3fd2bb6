#include "tests/runtime/architecture.h"

#include <x86intrin.h>

namespace jitprobe::test::architecture {
namespace {

constexpr uint8_t kRdi = 7;
constexpr int64_t kTrapFlag = 0x100;

}  // namespace

uint8_t first_argument() { return kRdi; }

std::vector<uint8_t> loop_around(std::vector<uint8_t> body) {
  body.insert(body.end(), {0x48, 0xff, 0xc7,  // inc rdi
                           0x48, 0x39, 0xf7,  // cmp rdi, rsi
                           0x0f, 0x85});      // jne start
  const auto to_start = -static_cast<uint32_t>(body.size() + 4);
  for (int shift = 0; shift < 32; shift += 8) body.push_back(to_start >> shift);
  body.push_back(0xc3);  // ret
  return body;
}

void start_stepping() { __writeeflags(__readeflags() | kTrapFlag); }
void stop_stepping() { __writeeflags(__readeflags() & ~kTrapFlag); }
void stop_stepping(ucontext_t& interrupted) {
  interrupted.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
}

}  // namespace jitprobe::test::architecture
