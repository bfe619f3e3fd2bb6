#include "guest.h"

#include <bit>
#include <random>

namespace recompiler {

Program make_program(uint32_t loops) {
  constexpr uint8_t kTurnsLeft = 0;
  std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same program each time
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const auto any_data = [&] { return static_cast<uint8_t>(1 + below(3)); };
  Program program;
  for (uint32_t loop = 0; loop < loops; ++loop) {
    program.push_back({Operation::set, kTurnsLeft, 0, 2 + (10 * loops / (1 + below(loops)))});
    const auto head = static_cast<uint32_t>(program.size());
    for (uint32_t left = 1 + below(3); left > 0; --left) {
      program.push_back({Operation::add, any_data(), 0, below(100)});
      program.push_back({Operation::mix, any_data(), kTurnsLeft});
      program.push_back({Operation::rotate, any_data(), 0, 1 + below(31)});
    }
    program.push_back({Operation::add, kTurnsLeft, 0, UINT32_MAX});
    program.push_back({Operation::branch, kTurnsLeft, 0, head});
  }
  return program;
}

Registers interpret(const Program& program) {
  Registers registers{};
  for (uint32_t pc = 0; pc < program.size();) {
    const auto [operation, target, source, value] = program[pc++];
    uint32_t& reg = registers[target];
    switch (operation) {
      case Operation::set: reg = value; break;
      case Operation::add: reg += value; break;
      case Operation::mix: reg ^= registers[source]; break;
      case Operation::rotate: reg = std::rotr(reg, static_cast<int>(value)); break;
      case Operation::branch: pc = reg != 0 ? value : pc; break;
    }
  }
  return registers;
}

}  // namespace recompiler
