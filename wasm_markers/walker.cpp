#include "wasm_markers/walker.h"

#include <fmt/core.h>

#include "wasm_markers/value_type.h"

namespace jitprobe::wasm {
namespace {

constexpr uint32_t kMemoryIndexFollows = 0x40;
constexpr uint8_t kLastCatchWithTag = 1;  // catch, catch_ref
constexpr uint8_t kLastCatch = 3;         // catch_all, catch_all_ref

[[noreturn]] void refuse_opcode(uint32_t prefix, uint32_t number, size_t offset) {
  refuse(prefix == 0 ? fmt::format("instruction {:#04x}", number)
                     : fmt::format("instruction {:#04x} {:#04x}", prefix, number),
         offset, "is not in WebAssembly 3.0");
}

}  // namespace

void Walker::skip_expression(Reader& reader) {
  Walker walker(reader);
  while (!walker.done()) walker.read_instruction();
  reader = walker.code_;
}

Instruction Walker::next() {
  if (code_.at_end()) refuse("function that ends", code_.offset(), "lacks an `end`");
  const Instruction instruction = read_instruction();
  if (closed_ && !code_.at_end()) refuse("code", code_.offset(), "follows its function's end");
  return instruction;
}

Instruction Walker::read_instruction() {
  const size_t offset = code_.offset();
  const Opcode opcode = read_opcode();
  const OpcodeInfo info = kOpcodeTable[row_of(opcode)][column_of(opcode)];
  if (info.immediates == Immediates::unknown) {
    refuse_opcode(opcode >> kPrefixShift, static_cast<uint32_t>(column_of(opcode)), offset);
  }
  labels_.clear();
  read_immediates(info.immediates);
  const auto size = static_cast<uint32_t>(code_.offset() - offset);
  Instruction instruction = {offset, size, opcode, depth_, info.flow};
  if (info.flow != Flow::plain) follow_nesting(instruction);
  return instruction;
}

Opcode Walker::read_opcode() {
  const size_t offset = code_.offset();
  const Opcode first = code_.byte();
  if (first < kFirstPrefix || first > kLastPrefix) return first;
  const uint32_t number = code_.leb128();
  if (number >= kOpcodesPerPrefix) refuse_opcode(first, number, offset);
  return first << kPrefixShift | number;
}

void Walker::read_immediates(Immediates immediates) {
  using enum Immediates;
  switch (immediates) {
    case unknown:
    case none: break;
    case two_indices: code_.leb128(); [[fallthrough]];
    case one_index: code_.leb128(); break;
    case integer: code_.skip_leb128(); break;
    case memory_and_lane: skip_memory_argument(); [[fallthrough]];
    case bytes_1: code_.byte(); break;
    case bytes_4: code_.bytes(4); break;
    case bytes_8: code_.bytes(8); break;
    case bytes_16: code_.bytes(16); break;
    case memory: skip_memory_argument(); break;
    case heap_type: skip_heap_type(code_); break;
    case block_type: skip_block_type(code_); break;
    case catch_table: read_catch_table(); break;
    case value_types:
      for (uint32_t count = code_.count(); count > 0; --count) read_value_type(code_);
      break;
    case label_table:
      for (uint32_t count = code_.count(); count > 0; --count) read_label();
      [[fallthrough]];
    case label: read_label(); break;
    case cast_label:
      code_.byte();  // which of the two types may be null
      read_label();
      skip_heap_type(code_);
      skip_heap_type(code_);
      break;
  }
}

void Walker::read_label() {
  const size_t offset = code_.offset();
  const uint32_t value = code_.leb128();
  labels_.push_back({offset, static_cast<uint32_t>(code_.offset() - offset), value});
}

void Walker::read_catch_table() {
  skip_block_type(code_);
  for (uint32_t count = code_.count(); count > 0; --count) {
    if (code_.peek() > kLastCatch) refuse("catch clause", code_.offset(), "is of no known kind");
    if (code_.byte() <= kLastCatchWithTag) code_.leb128();
    read_label();
  }
}

void Walker::skip_memory_argument() {
  if ((code_.leb128() & kMemoryIndexFollows) != 0) code_.leb128();
  code_.skip_leb128();
}

void Walker::follow_nesting(Instruction& instruction) {
  using enum Flow;
  const Flow flow = instruction.flow;
  if (flow == block || flow == loop || flow == if_ || flow == try_ || flow == try_table) {
    ++depth_;
  } else if (flow == end && depth_ == 0) {
    instruction.flow = function_end;
    closed_ = true;
  } else if (flow == end || flow == delegate || flow == else_ || flow == catch_) {
    if (depth_ == 0) refuse(mnemonic(instruction.opcode), instruction.offset, "is in no block");
    instruction.depth = depth_ - 1;
    if (flow == end || flow == delegate) --depth_;
  }
  for (const Label& label : labels_) {
    if (label.value > instruction.depth) refuse("label", label.offset, "names no block");
  }
}

}  // namespace jitprobe::wasm
