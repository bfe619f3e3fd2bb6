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
  if (mem.JITPROBE_ASMJIT(hasBase, has_base)()) {
    address.base =
        part(mem.JITPROBE_ASMJIT(baseType, base_type)(), mem.JITPROBE_ASMJIT(baseId, base_id)());
  }
  if (mem.JITPROBE_ASMJIT(hasIndex, has_index)()) {
    address.index = part(mem.JITPROBE_ASMJIT(indexType, index_type)(),
                         mem.JITPROBE_ASMJIT(indexId, index_id)());
  }
  return address;
}

}  // namespace jitprobe::detail
