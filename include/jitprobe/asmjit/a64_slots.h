// Moves between an a64::Compiler's virtual registers and stack slots, which leave the flags alone.
// Include <jitprobe/asmjit.h> instead.
#pragma once

#include <jitprobe/asmjit/a64_operands.h>

namespace jitprobe::detail::slots {

using Compiler = asmjit::a64::Compiler;
using Mem = asmjit::a64::Mem;

/// The size of the smallest register of a bank that a Compiler hands out.
inline uint32_t narrowest(RegisterBank /*bank*/) { return 4; }

inline asmjit::Operand to_operand(const Register& reg) {
  namespace a64 = asmjit::a64;
  const uint32_t id = *reg.virtual_id;
  const bool is_vector = reg.bank == RegisterBank::vector;
  if (is_vector && reg.size == 4) return a64::v(id).s();
  if (is_vector && reg.size == 8) return a64::v(id).d();
  if (is_vector) return a64::v(id).q();
  if (reg.size == 4) return a64::w(id);
  return a64::x(id);
}

inline asmjit::Error store(Compiler& cc, const Register& reg, const Mem& slot) {
  using asmjit::a64::Inst;
  return cc.emit(reg.bank == RegisterBank::vector ? Inst::kIdStr_v : Inst::kIdStr, to_operand(reg),
                 slot);
}

inline const Mem& stored_to(const asmjit::InstNode& store) { return store.op(1).as<Mem>(); }

inline asmjit::Error load(Compiler& cc, const Register& reg, const Mem& slot) {
  using asmjit::a64::Inst;
  return cc.emit(reg.bank == RegisterBank::vector ? Inst::kIdLdr_v : Inst::kIdLdr, to_operand(reg),
                 slot);
}

/// For a store or a load whose slot has its place above sp. An offset has 12 bits, so in a large
/// frame the move borrows a register. Changes the cursor.
inline void reach_slot(Compiler& cc, asmjit::InstNode& move) {
  namespace a64 = asmjit::a64;
  const auto& value = move.op(0).as<a64::Gp>();
  Mem& slot = move.op(1).as<Mem>();
  if (slot.offset() / value.size() <= 0xfff) return;
  const a64::Gp base = value.id() == 16 ? a64::x17 : a64::x16;
  const int64_t offset = slot.offset() + 16;
  slot = a64::ptr(base, static_cast<int32_t>(offset & 0xfff));
  cc.JITPROBE_ASMJIT(setCursor, set_cursor)(move.prev());
  check(cc.str(base, a64::ptr_pre(a64::sp, -16)), "save", "a register");
  check(cc.add(base, a64::sp, offset & ~0xfff), "find", "a slot");
  cc.JITPROBE_ASMJIT(setCursor, set_cursor)(&move);
  check(cc.ldr(base, a64::ptr_post(a64::sp, 16)), "restore", "a register");
}

inline asmjit::Error load_address(Compiler& cc, const GeneralRegister& target, const Mem& area) {
  return cc.JITPROBE_ASMJIT(loadAddressOf, load_address_of)(target, area);
}

}  // namespace jitprobe::detail::slots
