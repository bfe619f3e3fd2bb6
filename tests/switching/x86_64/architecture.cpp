#include "tests/switching/architecture.h"

#include <capstone/capstone.h>

namespace jitprobe::test {

namespace x86 = asmjit::x86;

std::vector<uint8_t> assemble_plus_one(const std::function<void(MacroAssembler&)>& emit) {
  asmjit::CodeHolder code;
  code.init(asmjit::Environment::host());
  x86::Assembler a(&code);
  MacroAssembler masm(a);
  emit(masm);
  a.lea(x86::rax, x86::ptr(x86::rdi, 1));
  a.ret();
  return {a.bufferData(), a.bufferPtr()};
}

Item argument() {
  return {.kind = ItemKind::value, .text = "argument", .reg = detail::to_register(x86::rdi)};
}

std::vector<std::string> mnemonics_of(std::span<const uint8_t> code) {
  csh capstone = 0;
  cs_insn* instructions = nullptr;
  cs_open(CS_ARCH_X86, CS_MODE_64, &capstone);
  const size_t count = cs_disasm(capstone, code.data(), code.size(), 0, 0, &instructions);
  std::vector<std::string> names;
  for (const cs_insn& instruction : std::span(instructions, count)) {
    names.emplace_back(instruction.mnemonic);
  }
  cs_free(instructions, count);
  cs_close(&capstone);
  return names;
}

std::vector<std::string> mnemonics_with_a_site(bool on) {
  return {on ? "lea" : "jmp", "lea", "push", "call", "lea", "ret"};
}

}  // namespace jitprobe::test
