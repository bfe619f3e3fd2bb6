// The machine that the recompiler emulates, and a program for it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace recompiler {

using Registers = std::array<uint32_t, 4>;

enum class Operation : uint8_t {
  set,     ///< target = value
  add,     ///< target += value
  mix,     ///< target ^= source
  rotate,  ///< target to the right, by value
  branch,  ///< to value, unless target is 0. It ends a block
};

struct Instruction {
  Operation operation;
  uint8_t target = 0;
  uint8_t source = 0;
  uint32_t value = 0;
};

/// A pc is an index. The program halts when it runs off its end.
using Program = std::vector<Instruction>;

/// So many loops, of which a few are hot.
Program make_program(uint32_t loops);

Registers interpret(const Program& program);

}  // namespace recompiler
