// Steps through instructions. It checks their encoding and their nesting, but not their types.
//
//   for (Walker walker(function.code()); !walker.done();) {
//     const Instruction instruction = walker.next();
//   }
#pragma once

#include <span>
#include <vector>

#include "wasm_markers/binary.h"
#include "wasm_markers/opcodes.h"

namespace jitprobe::wasm {

struct Instruction {
  size_t offset;  ///< in the module
  uint32_t size;
  Opcode opcode;
  /// The blocks around it, without the body and one that it opens or closes itself. A label with
  /// this value names the body: a branch to it returns.
  uint32_t depth;
  Flow flow;
};

struct Label {
  size_t offset;  ///< in the module
  uint32_t size;
  uint32_t value;
};

class Walker {
 public:
  /// `code` is all of a function's instructions. Throws later if bytes follow their last `end`.
  explicit Walker(Reader code) : code_(code) {}

  /// Moves `reader` past a constant expression.
  static void skip_expression(Reader& reader);

  [[nodiscard]] bool done() const { return closed_; }
  /// Throws, with the offset, for one that is malformed or unknown.
  Instruction next();
  /// Of the last instruction: a branch, `try_table`, `delegate` or `rethrow`.
  [[nodiscard]] std::span<const Label> labels() const { return labels_; }

 private:
  Instruction read_instruction();
  Opcode read_opcode();
  void read_immediates(Immediates immediates);
  void read_label();
  void read_catch_table();
  void skip_memory_argument();
  void follow_nesting(Instruction& instruction);

  Reader code_;
  std::vector<Label> labels_;
  uint32_t depth_ = 0;
  bool closed_ = false;
};

}  // namespace jitprobe::wasm
