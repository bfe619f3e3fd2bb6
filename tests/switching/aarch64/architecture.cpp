#include "tests/switching/architecture.h"

#include <cstring>

namespace jitprobe::test {

namespace a64 = asmjit::a64;

namespace {

std::string mnemonic_of(uint32_t word) {
  if (word == 0xd503201f) return "nop";
  if (word == 0xd65f03c0) return "ret";
  if (word >> 26 == 0b000101) return "b";
  return word >> 24 == 0x91 ? "add" : "?";
}

}  // namespace

std::vector<uint8_t> assemble_plus_one(const std::function<void(MacroAssembler&)>& emit) {
  asmjit::CodeHolder code;
  code.init(asmjit::Environment::host());
  a64::Assembler a(&code);
  MacroAssembler masm(a);
  emit(masm);
  a.add(a64::x0, a64::x0, 1);
  a.ret(a64::x30);
  return {a.bufferData(), a.bufferPtr()};
}

Item argument() {
  return {.kind = ItemKind::value, .text = "argument", .reg = detail::to_register(a64::x0)};
}

std::vector<std::string> mnemonics_of(std::span<const uint8_t> code) {
  std::vector<std::string> names;
  for (size_t offset = 0; offset < code.size(); offset += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &code[offset], sizeof word);
    names.push_back(mnemonic_of(word));
  }
  return names;
}

std::vector<std::string> mnemonics_with_a_site(bool on) {
  return {on ? "nop" : "b", "?", "?", "?", "?", "?", "?", "add", "ret"};
}

}  // namespace jitprobe::test
