// AsmJit's x86 operands as jitprobe's descriptions. Include <jitprobe/asmjit.h> instead.
#pragma once

#include <asmjit/x86.h>
#include <jitprobe/probe.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// AsmJit 1.18 renamed its functions.
#if ASMJIT_LIBRARY_VERSION >= 0x011200
#define JITPROBE_ASMJIT(camel_case, snake_case) snake_case
#else
#define JITPROBE_ASMJIT(camel_case, snake_case) camel_case
#endif

namespace jitprobe {
namespace detail {

inline size_t code_size(const asmjit::CodeHolder& code) {
  return code.JITPROBE_ASMJIT(codeSize, code_size)();
}

inline void check(asmjit::Error error, std::string_view verb, std::string_view object) {
  if (error == asmjit::kErrorOk) return;
  throw Exception("AsmJit can't " + std::string(verb) + " " + std::string(object) + ": " +
                  asmjit::DebugUtils::JITPROBE_ASMJIT(errorAsString, error_as_string)(error));
}

inline void check_target(const asmjit::BaseEmitter& emitter) {
  if (emitter.arch() != asmjit::Arch::kX64) {
    throw Exception("probes need an emitter that is attached to x86-64 code");
  }
}

inline void embed_probe(asmjit::BaseEmitter& emitter, Probe probe) {
  const std::vector<uint8_t> site = emit_probe(std::move(probe));
  check(emitter.embed(site.data(), site.size()), "emit", "a probe");
}

[[noreturn]] inline void refuse(const asmjit::Operand_& operand, std::string_view reason) {
  asmjit::String name;
#ifndef ASMJIT_NO_LOGGING
  (void)asmjit::Formatter::JITPROBE_ASMJIT(formatOperand, format_operand)(
      name, asmjit::FormatFlags::kNone, nullptr, asmjit::Arch::kX64, operand);
#endif
  throw Exception("can't capture " + std::string(name.data()) + ": " + std::string(reason));
}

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

template <std::integral T>
Condition compare(const asmjit::x86::Gp& reg, T value, Comparison if_signed,
                  Comparison if_unsigned) {
  return {to_register(reg), std::is_signed_v<T> ? if_signed : if_unsigned,
          static_cast<int64_t>(value)};
}

}  // namespace detail

// Conditions for MacroAssembler::when. A comparison is signed if the constant's type is.

Condition operator==(const asmjit::x86::Gp& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::equal, Comparison::equal);
}
Condition operator!=(const asmjit::x86::Gp& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::not_equal, Comparison::not_equal);
}
Condition operator<(const asmjit::x86::Gp& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::less, Comparison::below);
}
Condition operator<=(const asmjit::x86::Gp& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::less_equal, Comparison::below_equal);
}
Condition operator>(const asmjit::x86::Gp& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::greater, Comparison::above);
}
Condition operator>=(const asmjit::x86::Gp& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::greater_equal, Comparison::above_equal);
}

}  // namespace jitprobe
