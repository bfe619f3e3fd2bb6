// Where a module's marks are, and what V8 will make of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wasm_markers/module.h"
#include "wasm_markers/opcodes.h"

namespace jitprobe::wasm {

enum class Placement : uint8_t {
  plain,
  on_loop,
  on_block_end,  ///< `end`, `else` or `catch`
  in_empty_body,
  in_dead_code,
  behind_misplaced,
  // The rest are on no instruction.
  in_locals,
  inside_instruction,
  past_end,
  in_no_function,
};

struct InspectedMark {
  uint64_t function;  ///< with imports counted
  uint32_t offset;    ///< in the function's body
  uint32_t id;
  std::string name;
  /// For a mark that is a call: the first instruction behind it that belongs to no other mark.
  std::optional<Opcode> opcode;
  Placement placement = Placement::plain;
};

struct Inspection {
  std::vector<InspectedMark> marks;
  /// Why V8 would ignore or misplace marks of this module.
  std::vector<std::string> problems;
  /// What holds also if nothing is wrong with it.
  std::vector<std::string> notes;
};

/// Throws if the module is malformed. A malformed section of marks is one of the problems.
Inspection inspect(const Module& module);

/// A few words to put beside the mark. Empty for a plain one.
std::string_view remark_on(Placement placement);

}  // namespace jitprobe::wasm
