// The operands of the architecture that is compiled for. Include <jitprobe/asmjit.h> instead.
#pragma once

#ifdef __aarch64__
#include <jitprobe/asmjit/a64_operands.h>
#else
#include <jitprobe/asmjit/x86_operands.h>
#endif

#include <concepts>
#include <string>

namespace jitprobe {
namespace detail {

/// An operand of another architecture. Each adapter declares this function in the namespaces of the
/// others, where only their own operands find it.
template <typename T>
concept ForeignOperand = requires(const T& operand) { foreign_to_jitprobe(operand); };

Register to_register(const ForeignOperand auto& of_another_architecture) = delete;

inline void check_target(const asmjit::BaseEmitter& emitter) {
  if (emitter.arch() != asmjit::Arch::kHost) {
    throw Exception("probes need an emitter that is attached to " + std::string(kArchitecture) +
                    " code");
  }
}

template <std::integral T>
Condition compare(const GeneralRegister& reg, T value, Comparison if_signed,
                  Comparison if_unsigned) {
  return {to_register(reg), std::is_signed_v<T> ? if_signed : if_unsigned,
          static_cast<int64_t>(value)};
}

/// R is such a register, or a base class that may hold one, as `Operand` is.
template <typename R, typename Wanted>
concept MayBe = std::derived_from<R, Wanted> || std::derived_from<Wanted, R>;

inline Register to_saved_register(const asmjit::Operand_& operand, RegisterBank bank,
                                  std::string_view if_of_another_bank) {
  Register reg = to_register(operand);
  if (reg.virtual_id) refuse(operand, "it is virtual, so list it: probe({reg}, callback)");
  if (reg.bank == RegisterBank::general_high_byte) reg.bank = RegisterBank::general;
  if (reg.bank != bank) refuse(operand, if_of_another_bank);
  return reg;
}

}  // namespace detail

// The operands that a Context takes.

template <detail::MayBe<detail::GeneralRegister> R>
struct RegisterAdapter<R, RegisterBank::general> {
  static Register describe(const R& reg) {
    return detail::to_saved_register(reg, RegisterBank::general, "gpr takes a general register");
  }
};

template <detail::MayBe<detail::VectorRegister> R>
struct RegisterAdapter<R, RegisterBank::vector> {
  static Register describe(const R& reg) {
    return detail::to_saved_register(reg, RegisterBank::vector, "only a vector register has lanes");
  }
};

template <detail::MayBe<detail::MaskRegister> R>
struct RegisterAdapter<R, RegisterBank::mask> {
  static Register describe(const R& reg) {
    return detail::to_saved_register(reg, RegisterBank::mask, "mask takes a mask register");
  }
};

// Conditions for MacroAssembler::when. A comparison is signed if the constant's type is.

Condition operator==(const detail::GeneralRegister& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::equal, Comparison::equal);
}
Condition operator!=(const detail::GeneralRegister& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::not_equal, Comparison::not_equal);
}
Condition operator<(const detail::GeneralRegister& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::less, Comparison::below);
}
Condition operator<=(const detail::GeneralRegister& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::less_equal, Comparison::below_equal);
}
Condition operator>(const detail::GeneralRegister& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::greater, Comparison::above);
}
Condition operator>=(const detail::GeneralRegister& reg, std::integral auto value) {
  return detail::compare(reg, value, Comparison::greater_equal, Comparison::above_equal);
}

}  // namespace jitprobe
