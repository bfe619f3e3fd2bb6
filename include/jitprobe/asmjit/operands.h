// The operands of the architecture that is compiled for. Include <jitprobe/asmjit.h> instead.
#pragma once

#ifdef __aarch64__
#include <jitprobe/asmjit/a64_exclusives.h>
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

inline void check_target(asmjit::BaseEmitter& emitter) {
  if (emitter.arch() != asmjit::Arch::kHost) {
    throw Exception("probes need an emitter that is attached to " + std::string(kArchitecture) +
                    " code");
  }
  check_place(emitter);
}

inline Register to_dead_register(const FlagsRegister& flags) { return flags.reg; }

Register to_dead_register(const std::derived_from<asmjit::Operand_> auto& operand) {
  Register reg = to_register(operand);
  if (reg.virtual_id) throw Exception("can't clobber a virtual register: name a physical one");
  return reg;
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

}  // namespace jitprobe
