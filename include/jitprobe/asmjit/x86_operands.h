// AsmJit's x86 operands as jitprobe's descriptions. Include <jitprobe/asmjit.h> instead.
#pragma once

#include <asmjit/x86.h>
#include <jitprobe/asmjit/common.h>

// See ForeignOperand. Which of the two has the registers depends on AsmJit's version.
ASMJIT_BEGIN_SUB_NAMESPACE(arm)
void foreign_to_jitprobe(const Operand_&);
ASMJIT_END_SUB_NAMESPACE
ASMJIT_BEGIN_SUB_NAMESPACE(a64)
void foreign_to_jitprobe(const Operand_&);
ASMJIT_END_SUB_NAMESPACE

namespace jitprobe::detail {

using GeneralRegister = asmjit::x86::Gp;
using VectorRegister = asmjit::x86::Vec;
using MaskRegister = asmjit::x86::KReg;
using ConditionCode = asmjit::x86::CondCode;
inline constexpr std::string_view kArchitecture = "x86-64";

inline Register to_register(const asmjit::Operand_& operand) {
  namespace x86 = asmjit::x86;
  if (operand == x86::rip) return {.bank = RegisterBank::pc};
  if (!operand.JITPROBE_ASMJIT(isReg, is_reg)()) refuse(operand, "it is not a register");
  const auto& from = operand.as<x86::Gp>();
  Register reg{.size = static_cast<uint8_t>(from.size())};
  if (operand.JITPROBE_ASMJIT(isPhysReg, is_phys_reg)()) {
    reg.id = static_cast<uint8_t>(from.id());
  } else {
    reg.virtual_id = from.id();
  }
  if (operand == x86::gpb_hi(from.id())) {
    reg.bank = RegisterBank::general_high_byte;
  } else if (from.JITPROBE_ASMJIT(isVec, is_vec)()) {
    reg.bank = RegisterBank::vector;
  } else if (operand == x86::k(from.id())) {
    reg.bank = RegisterBank::mask;
    reg.size = 8;
  } else if (!from.JITPROBE_ASMJIT(isGp, is_gp)()) {
    refuse(operand, "only general, vector and mask registers can be");
  }
  return reg;
}

inline Address to_address(const asmjit::x86::Gp& base) { return {.base = to_register(base)}; }

inline Address to_address(const asmjit::x86::Mem& mem) {
  const auto part = [&](asmjit::RegType type, uint32_t id) {
    if (type != asmjit::RegType::kGp64 && type != asmjit::RegType::kGp32) {
      refuse(mem, "an address is made of general registers of 32 or 64 bits");
    }
    if (type == asmjit::RegType::kGp32) return to_register(asmjit::x86::gpd(id));
    return to_register(asmjit::x86::gpq(id));
  };
  if (mem.JITPROBE_ASMJIT(hasSegment, has_segment)()) refuse(mem, "it has a segment");
  Address address{.scale = static_cast<uint8_t>(1 << mem.shift()), .offset = mem.offset()};
  if (mem.JITPROBE_ASMJIT(hasBaseLabel, has_base_label)()) {
    address.label = mem.JITPROBE_ASMJIT(baseId, base_id)();
  } else if (mem.JITPROBE_ASMJIT(baseType, base_type)() == asmjit::RegType::kPC) {
    address.base = to_register(asmjit::x86::rip);
  } else if (mem.JITPROBE_ASMJIT(hasBase, has_base)()) {
    address.base =
        part(mem.JITPROBE_ASMJIT(baseType, base_type)(), mem.JITPROBE_ASMJIT(baseId, base_id)());
  }
  if (mem.JITPROBE_ASMJIT(hasIndex, has_index)()) {
    address.index = part(mem.JITPROBE_ASMJIT(indexType, index_type)(),
                         mem.JITPROBE_ASMJIT(indexId, index_id)());
  }
  return address;
}

inline Condition to_condition(ConditionCode code) {
  switch (code) {
    case ConditionCode::kE: return flags_say(Comparison::equal);
    case ConditionCode::kNE: return flags_say(Comparison::not_equal);
    case ConditionCode::kL: return flags_say(Comparison::less);
    case ConditionCode::kLE: return flags_say(Comparison::less_equal);
    case ConditionCode::kG: return flags_say(Comparison::greater);
    case ConditionCode::kGE: return flags_say(Comparison::greater_equal);
    case ConditionCode::kB: return flags_say(Comparison::below);
    case ConditionCode::kBE: return flags_say(Comparison::below_equal);
    case ConditionCode::kA: return flags_say(Comparison::above);
    case ConditionCode::kAE: return flags_say(Comparison::above_equal);
    case ConditionCode::kP:
    case ConditionCode::kNP: return flag_is(0x4, code == ConditionCode::kP);
    case ConditionCode::kS:
    case ConditionCode::kNS: return flag_is(0x80, code == ConditionCode::kS);
    case ConditionCode::kO:
    case ConditionCode::kNO: return flag_is(0x800, code == ConditionCode::kO);
  }
  throw Exception("can't test a condition code that x86-64 does not have");
}

/// See jitprobe_item.
inline asmjit::Error emit_anchor(asmjit::BaseEmitter& emitter, const asmjit::Label& label) {
  return emitter.emit(asmjit::x86::Inst::kIdNop, asmjit::x86::dword_ptr(label));
}

/// A probe can go anywhere.
inline void check_place(asmjit::BaseEmitter& /*emitter*/) {}

}  // namespace jitprobe::detail
