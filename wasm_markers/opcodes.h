// What there is to know of each instruction in order to walk over it and to name it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace jitprobe::wasm {

/// One byte, or a prefix and a number: 0xfd000c is `v128.const`.
using Opcode = uint32_t;

inline constexpr uint8_t kFirstPrefix = 0xfb;
inline constexpr uint8_t kLastPrefix = 0xfe;
inline constexpr int kPrefixShift = 16;
/// The numbers behind any prefix are below this.
inline constexpr uint32_t kOpcodesPerPrefix = 0x120;

/// What an instruction does to the flow of control.
// NOLINTBEGIN(readability-identifier-naming): some instructions have the names of keywords
enum class Flow : uint8_t {
  plain,
  block,
  loop,
  if_,
  try_,
  try_table,
  else_,
  catch_,  ///< and `catch_all`
  end,
  delegate,
  function_end,  ///< the `end` that closes the body
  branch,        ///< `br`, `br_table`
  branch_if,     ///< `br_if`, `br_on_*`
  return_,
  call,
  tail_call,
  throw_,  ///< and `rethrow`, `throw_ref`
  unreachable,
};
// NOLINTEND(readability-identifier-naming)

/// What follows the opcode.
enum class Immediates : uint8_t {
  unknown,  ///< there is no such instruction
  none,
  one_index,
  two_indices,
  integer,
  bytes_1,
  bytes_4,
  bytes_8,
  bytes_16,
  memory,
  memory_and_lane,
  heap_type,
  value_types,
  block_type,
  label,
  label_table,
  cast_label,
  catch_table,
};

struct OpcodeInfo {
  Immediates immediates = Immediates::unknown;
  Flow flow = Flow::plain;
};

/// Row 0 has the opcodes of one byte, and each further row those of one prefix.
using OpcodeTable =
    std::array<std::array<OpcodeInfo, kOpcodesPerPrefix>, kLastPrefix - kFirstPrefix + 2>;
extern const OpcodeTable kOpcodeTable;

constexpr size_t row_of(Opcode opcode) {
  const uint32_t prefix = opcode >> kPrefixShift;
  return prefix == 0 ? 0 : prefix - kFirstPrefix + 1;
}
constexpr size_t column_of(Opcode opcode) { return opcode & ((1U << kPrefixShift) - 1); }

/// The name in the text format, or nothing if there is no such instruction.
std::string mnemonic(Opcode opcode);

}  // namespace jitprobe::wasm
