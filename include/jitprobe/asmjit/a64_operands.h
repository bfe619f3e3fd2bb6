// AsmJit's AArch64 operands as jitprobe's descriptions. Include <jitprobe/asmjit.h> instead.
#pragma once

#include <jitprobe/asmjit/common.h>

#if __has_include(<asmjit/a64.h>)
#include <asmjit/a64.h>
#else  // Debian 12 leaves that header out.
#include <asmjit/arm/a64assembler.h>
#include <asmjit/arm/a64builder.h>
#include <asmjit/arm/a64compiler.h>
#endif

// See ForeignOperand.
ASMJIT_BEGIN_SUB_NAMESPACE(x86)
void foreign_to_jitprobe(const Operand_&);
ASMJIT_END_SUB_NAMESPACE

namespace jitprobe {

/// The floating-point control register.
struct FPCRRegister : Item {
  FPCRRegister() : Item{.kind = ItemKind::value, .reg = {.bank = RegisterBank::flags, .id = 1}} {}
};

/// The floating-point status register.
struct FPSRRegister : Item {
  FPSRRegister() : Item{.kind = ItemKind::value, .reg = {.bank = RegisterBank::flags, .id = 2}} {}
};

namespace detail {

using GeneralRegister = asmjit::a64::Gp;
using VectorRegister = asmjit::a64::Vec;
using MaskRegister = void;
using ConditionCode = asmjit::a64::CondCode;
inline constexpr std::string_view kArchitecture = "AArch64";

inline Register to_register(const asmjit::Operand_& operand) {
  namespace a64 = asmjit::a64;
  if (!operand.JITPROBE_ASMJIT(isReg, is_reg)()) refuse(operand, "it is not a register");
  if (operand == a64::xzr || operand == a64::wzr) refuse(operand, "it is always zero");
  const auto& from = operand.as<a64::Vec>();
  Register reg{.size = static_cast<uint8_t>(from.size())};
  if (operand.JITPROBE_ASMJIT(isPhysReg, is_phys_reg)()) {
    reg.id = static_cast<uint8_t>(from.id());
  } else {
    reg.virtual_id = from.id();
  }
  if (from.JITPROBE_ASMJIT(isVec, is_vec)()) {
    if (from.JITPROBE_ASMJIT(hasElementIndex, has_element_index)()) {
      refuse(operand, "it is one lane; give the whole register to Lanes<T>");
    }
    reg.bank = RegisterBank::vector;
  } else if (!from.JITPROBE_ASMJIT(isGp, is_gp)()) {
    refuse(operand, "only general and vector registers can be");
  }
  return reg;
}

inline Address to_address(const asmjit::a64::Gp& base) { return {.base = to_register(base)}; }

inline Address to_address(const asmjit::a64::Mem& mem) {
  namespace a64 = asmjit::a64;
  const auto part = [&](asmjit::RegType type, uint32_t id) -> a64::Gp {
    if (type == asmjit::RegType::kGp32) return a64::w(id);
    if (type != asmjit::RegType::kGp64) {
      refuse(mem, "an address is made of general registers of 32 or 64 bits");
    }
    return a64::x(id);
  };
  if (!mem.JITPROBE_ASMJIT(hasBase, has_base)()) return {.offset = mem.offset()};
  if (mem.JITPROBE_ASMJIT(isPreOrPost, is_pre_or_post)()) refuse(mem, "it changes its base");
  if (mem.JITPROBE_ASMJIT(hasBaseLabel, has_base_label)()) {
    return {.offset = mem.offset(), .label = mem.JITPROBE_ASMJIT(baseId, base_id)()};
  }
  const a64::Gp base =
      part(mem.JITPROBE_ASMJIT(baseType, base_type)(), mem.JITPROBE_ASMJIT(baseId, base_id)());
  Address address{.base = to_register(base), .offset = mem.offset()};
  if (!mem.JITPROBE_ASMJIT(hasIndex, has_index)()) return address;

  const a64::Gp index =
      part(mem.JITPROBE_ASMJIT(indexType, index_type)(), mem.JITPROBE_ASMJIT(indexId, index_id)());
  a64::Mem plain = mem;  // without the flag that marks a Compiler's stack area
  plain.JITPROBE_ASMJIT(clearRegHome, clear_reg_home)();
  const auto is_indexed_by = [&](const auto& how) { return plain == a64::ptr(base, index, how); };
  const auto extension = index.size() == 4 ? a64::uxtw(mem.shift()) : a64::sxtx(mem.shift());
  address.signed_index = index.size() == 4 && is_indexed_by(a64::sxtw(mem.shift()));
  if (!address.signed_index && !is_indexed_by(a64::lsl(mem.shift())) && !is_indexed_by(extension)) {
    refuse(mem, "a w index takes lsl, uxtw or sxtw, an x index lsl or sxtx, and neither an offset");
  }
  address.index = to_register(index);
  address.scale = static_cast<uint8_t>(1U << mem.shift());
  return address;
}

inline Condition to_condition(ConditionCode code) {
  switch (code) {
    case ConditionCode::kEQ: return flags_say(Comparison::equal);
    case ConditionCode::kNE: return flags_say(Comparison::not_equal);
    case ConditionCode::kLT: return flags_say(Comparison::less);
    case ConditionCode::kLE: return flags_say(Comparison::less_equal);
    case ConditionCode::kGT: return flags_say(Comparison::greater);
    case ConditionCode::kGE: return flags_say(Comparison::greater_equal);
    case ConditionCode::kLO: return flags_say(Comparison::below);
    case ConditionCode::kLS: return flags_say(Comparison::below_equal);
    case ConditionCode::kHI: return flags_say(Comparison::above);
    case ConditionCode::kHS: return flags_say(Comparison::above_equal);
    case ConditionCode::kMI:
    case ConditionCode::kPL: return flag_is(0x8000'0000, code == ConditionCode::kMI);
    case ConditionCode::kVS:
    case ConditionCode::kVC: return flag_is(0x1000'0000, code == ConditionCode::kVS);
    default: return flag_is(0, false);  // The others always hold.
  }
}

/// See jitprobe_item.
inline asmjit::Error emit_anchor(asmjit::BaseEmitter& emitter, const asmjit::Label& label) {
  return emitter.emit(asmjit::a64::Inst::kIdAdr, asmjit::a64::xzr, label);
}

}  // namespace detail
}  // namespace jitprobe
