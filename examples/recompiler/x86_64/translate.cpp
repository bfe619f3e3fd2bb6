// Lines that start with `a.` are the recompiler; those with `masm.` are its probes.
#include "../translate.h"

#include <jitprobe/asmjit.h>

namespace recompiler {
namespace {

using namespace asmjit::x86;

constexpr std::array<Gp, 4> kGuest = {r8d, r9d, r10d, r11d};

void emit(Assembler& a, const Instruction& instruction) {
  const auto [operation, target, source, value] = instruction;
  switch (operation) {
    case Operation::set: a.mov(kGuest[target], value); break;
    case Operation::add: a.add(kGuest[target], value); break;
    case Operation::mix: a.xor_(kGuest[target], kGuest[source]); break;
    case Operation::rotate: a.ror(kGuest[target], value); break;
    case Operation::branch: break;
  }
}

}  // namespace

void translate(asmjit::CodeHolder& code, const Program& program, uint32_t pc) {
  Assembler a(&code);
  jitprobe::MacroAssembler masm = jitprobe::MacroAssembler(a).tagged(pc);

  masm.clobbering(jitprobe::FlagsRegister(), rax).count("block");
  for (int32_t i = 0; i < 4; ++i) a.mov(kGuest[i], ptr(rdi, 4 * i));
  masm.snapshot("guest", r8d, r9d, r10d, r11d);
  for (; program[pc].operation != Operation::branch; ++pc) emit(a, program[pc]);
  for (int32_t i = 0; i < 4; ++i) a.mov(ptr(rdi, 4 * i), kGuest[i]);

  a.mov(eax, pc + 1);
  a.mov(ecx, program[pc].value);
  a.test(kGuest[program[pc].target], kGuest[program[pc].target]);
  a.cmovnz(eax, ecx);
  a.ret();
}

}  // namespace recompiler
