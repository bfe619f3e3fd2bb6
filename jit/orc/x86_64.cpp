#include <jitprobe/exception.h>

#include <array>
#include <string>

#include "jit/orc/architecture.h"

namespace jitprobe::orc::architecture {

uint32_t site_size() { return 21; }

Register frame_pointer() { return {.id = 5}; }

bool takes_frame_pointer(std::string_view constraints) {
  return constraints.find("bp}") != std::string_view::npos;
}

// The numbers are those of the System V ABI's "DWARF Register Number Mapping".
Register from_dwarf(uint32_t number, uint32_t first_bit) {
  constexpr std::array<uint8_t, 16> kGeneral = {0, 2, 1,  3,  6,  7,  5,  4,
                                                8, 9, 10, 11, 12, 13, 14, 15};
  constexpr uint32_t kXmm0 = 17;
  constexpr uint32_t kXmm16 = 67;
  const auto vector = [](uint32_t id) {
    return Register{.bank = RegisterBank::vector, .id = static_cast<uint8_t>(id), .size = 16};
  };
  if (number < 4 && first_bit == 8) {
    return {.bank = RegisterBank::general_high_byte, .id = kGeneral[number], .size = 1};
  }
  if (first_bit == 0) {
    if (number < kGeneral.size()) return {.id = kGeneral[number]};
    if (number - kXmm0 < 16) return vector(number - kXmm0);
    if (number - kXmm16 < 16) return vector(number - kXmm16 + 16);
  }
  throw Exception("can't capture a value that LLVM left in DWARF register " +
                  std::to_string(number));
}

}  // namespace jitprobe::orc::architecture
