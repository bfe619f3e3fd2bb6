#include <fmt/format.h>
#include <jitprobe/exception.h>

#include <array>
#include <string>

#include "jit/orc/architecture.h"
#include "jit/orc/plan.h"

namespace jitprobe::orc::architecture {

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

Assembly load_counters() { return {fmt::format("movq %fs:{}, $0", kCountersSymbol), "=r"}; }

Assembly find_counters() {
  return {fmt::format("movabsq $${}, $0\n"
                      "leaq -128(%rsp), %rsp\n"  // LLVM sees no call, and may use the red zone.
                      "callq *$0\n"
                      "leaq 128(%rsp), %rsp\n"
                      "{}",
                      kFinderSymbol, load_counters().text),
          "=r"};
}

Assembly add_to_counter(std::string_view symbol) {
  return {fmt::format("incq {}($0)", symbol), "r,~{flags}"};
}

// It is REX, FF, ModRM and the symbol. A base of r12 takes a SIB byte too.
std::pair<uint32_t, uint8_t> count_around(const char* code, uint32_t symbol) {
  const uint8_t head = code[symbol - 2] == '\xff' ? 3 : 4;
  return {symbol - head, head + sizeof(int32_t)};
}

}  // namespace jitprobe::orc::architecture
