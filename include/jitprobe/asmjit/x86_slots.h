// Moves between an x86::Compiler's virtual registers and stack slots, which leave the flags alone.
// Include <jitprobe/asmjit.h> instead.
#pragma once

#include <jitprobe/asmjit/x86_operands.h>

namespace jitprobe::detail::slots {

using Compiler = asmjit::x86::Compiler;
using Mem = asmjit::x86::Mem;

/// The size of the smallest register of a bank.
inline uint32_t narrowest(RegisterBank bank) { return bank == RegisterBank::vector ? 16 : 1; }

inline asmjit::Operand to_operand(const Register& reg) {
  namespace x86 = asmjit::x86;
  const uint32_t id = *reg.virtual_id;
  if (reg.bank == RegisterBank::mask) return x86::k(id);
  switch (reg.size) {
    case 1: return x86::gpb(id);
    case 2: return x86::gpw(id);
    case 4: return x86::gpd(id);
    case 8: return x86::gpq(id);
    case 16: return x86::xmm(id);
    case 32: return x86::ymm(id);
    default: return x86::zmm(id);
  }
}

inline asmjit::InstId move_instruction(const Compiler& cc, const Register& reg) {
  namespace inst = asmjit::x86::Inst;
  if (reg.bank == RegisterBank::mask) {
    if (reg.size <= 2) return reg.size == 1 ? inst::kIdKmovb : inst::kIdKmovw;
    return reg.size == 4 ? inst::kIdKmovd : inst::kIdKmovq;
  }
  if (reg.bank != RegisterBank::vector) return inst::kIdMov;
  const asmjit::FuncFrame& frame = cc.func()->frame();
  const bool uses_avx = reg.size > 16 || frame.JITPROBE_ASMJIT(isAvxEnabled, is_avx_enabled)() ||
                        frame.JITPROBE_ASMJIT(isAvx512Enabled, is_avx512_enabled)();
  return uses_avx ? inst::kIdVmovups : inst::kIdMovups;
}

inline asmjit::Error store(Compiler& cc, const Register& reg, const Mem& slot) {
  return cc.emit(move_instruction(cc, reg), slot, to_operand(reg));
}

inline const Mem& stored_to(const asmjit::InstNode& store) { return store.op(0).as<Mem>(); }

inline asmjit::Error load(Compiler& cc, const Register& reg, const Mem& slot) {
  return cc.emit(move_instruction(cc, reg), to_operand(reg), slot);
}

/// A move reaches all of any frame.
inline void reach_slot(Compiler& /*cc*/, asmjit::InstNode& /*move*/) {}

inline asmjit::Error load_address(Compiler& cc, const GeneralRegister& target, const Mem& area) {
  return cc.lea(target, area);
}

}  // namespace jitprobe::detail::slots
