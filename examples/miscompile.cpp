// A virtual machine with an interpreter, and a JIT that has a fault. docs/diff.md finds it.
//
//   miscompile interpret|jit
#include <jitprobe/asmjit.h>
#include <jitprobe/events.h>

#include <bit>
#include <iostream>
#include <map>

#include "recompiler/guest.h"

namespace {

using namespace asmjit::x86;
using namespace recompiler;

/// Each runs one block, and returns the next pc.
using Block = uint32_t (*)(Registers*);

uint32_t interpret_block(const Program& program, uint32_t pc, Registers& r) {
  JITPROBE_EVENT("block", pc, r[0], r[1], r[2], r[3]);
  for (;; ++pc) {
    const auto [operation, target, source, value] = program[pc];
    switch (operation) {
      case Operation::set: r[target] = value; break;
      case Operation::add: r[target] += value; break;
      case Operation::mix: r[target] ^= r[source]; break;
      case Operation::rotate: r[target] = std::rotr(r[target], static_cast<int>(value)); break;
      case Operation::branch: return r[target] != 0 ? value : pc + 1;
    }
  }
}

jitprobe::Item named(const char* name, const Gp& reg) {
  return {.kind = jitprobe::ItemKind::value,
          .text = name,
          .reg = {.id = static_cast<uint8_t>(reg.id()), .size = 4}};
}

Block compile_block(asmjit::JitRuntime& runtime, const Program& program, uint32_t pc) {
  const std::array<Gp, 4> r = {r8d, r9d, r10d, r11d};
  const std::string name = "block_" + std::to_string(pc);
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  Assembler a(&code);
  a.mov(eax, pc);
  for (int32_t i = 0; i < 4; ++i) a.mov(r[i], ptr(rdi, 4 * i));
  jitprobe::MacroAssembler(a).snapshot("block", named("pc", eax), named("r[0]", r[0]),
                                       named("r[1]", r[1]), named("r[2]", r[2]),
                                       named("r[3]", r[3]));
  for (; program[pc].operation != Operation::branch; ++pc) {
    const auto [operation, target, source, value] = program[pc];
    if (operation == Operation::set) a.mov(r[target], value);
    if (operation == Operation::add) a.add(r[target], value);
    if (operation == Operation::mix) a.xor_(r[target], r[source]);
    // The fault: this would have to be `rol`.
    if (operation == Operation::rotate && value == 31) a.shl(r[target], 1);
    if (operation == Operation::rotate && value != 31) a.ror(r[target], value);
  }
  for (int32_t i = 0; i < 4; ++i) a.mov(ptr(rdi, 4 * i), r[i]);
  a.mov(eax, pc + 1);
  a.mov(ecx, program[pc].value);
  a.test(r[program[pc].target], r[program[pc].target]);
  a.cmovnz(eax, ecx);
  a.ret();
  Block block = nullptr;
  if (runtime.add(&block, &code) != asmjit::kErrorOk) throw std::runtime_error("no room for code");
  jitprobe::register_code(reinterpret_cast<void*>(block), code.codeSize(), name);
  return block;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (mode != "interpret" && mode != "jit") throw std::runtime_error("say interpret or jit");
  const Program program = make_program(100);
  asmjit::JitRuntime runtime;
  std::map<uint32_t, Block> blocks;
  Registers registers{};
  for (uint32_t pc = 0; pc < program.size();) {
    if (mode == "jit" && !blocks.contains(pc)) blocks[pc] = compile_block(runtime, program, pc);
    pc = mode == "jit" ? blocks[pc](&registers) : interpret_block(program, pc, registers);
  }
  std::cout << (registers[1] ^ registers[2] ^ registers[3]) << '\n';
} catch (const std::exception& error) {
  std::cerr << "miscompile: " << error.what() << '\n';
  return 1;
}
