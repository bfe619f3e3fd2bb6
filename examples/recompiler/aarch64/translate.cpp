// Lines that start with `a.` are the recompiler; those with `masm.` are its probes.
#include "../translate.h"

#include <jitprobe/asmjit.h>

namespace recompiler {
namespace {

using namespace asmjit::a64;

constexpr std::array<Gp, 4> kGuest = {w4, w5, w6, w7};

void emit(Assembler& a, const Instruction& instruction) {
  const auto [operation, target, source, value] = instruction;
  switch (operation) {
    case Operation::set: a.mov(kGuest[target], value); break;
    case Operation::add:
      a.mov(w1, value);
      a.add(kGuest[target], kGuest[target], w1);
      break;
    case Operation::mix: a.eor(kGuest[target], kGuest[target], kGuest[source]); break;
    case Operation::rotate: a.ror(kGuest[target], kGuest[target], value); break;
    case Operation::branch: break;
  }
}

}  // namespace

void translate(asmjit::CodeHolder& code, const Program& program, uint32_t pc) {
  Assembler a(&code);
  jitprobe::MacroAssembler masm = jitprobe::MacroAssembler(a).tagged(pc);

  masm.clobbering(x1, x2).count("block");
  for (int32_t i = 0; i < 4; ++i) a.ldr(kGuest[i], ptr(x0, 4 * i));
  masm.snapshot("guest", w4, w5, w6, w7);
  for (; program[pc].operation != Operation::branch; ++pc) emit(a, program[pc]);
  for (int32_t i = 0; i < 4; ++i) a.str(kGuest[i], ptr(x0, 4 * i));

  a.mov(w0, pc + 1);
  a.mov(w1, program[pc].value);
  a.cmp(kGuest[program[pc].target], 0);
  a.csel(w0, w1, w0, CondCode::kNE);
  a.ret(x30);
}

}  // namespace recompiler
