// What the adapters of all architectures share. Include <jitprobe/asmjit.h> instead.
#pragma once

#include <asmjit/core.h>
#include <jitprobe/probe.h>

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

namespace jitprobe::detail {

inline size_t code_size(const asmjit::CodeHolder& code) {
  return code.JITPROBE_ASMJIT(codeSize, code_size)();
}

inline void check(asmjit::Error error, std::string_view verb, std::string_view object) {
  if (error == asmjit::kErrorOk) return;
  throw Exception("AsmJit can't " + std::string(verb) + " " + std::string(object) + ": " +
                  asmjit::DebugUtils::JITPROBE_ASMJIT(errorAsString, error_as_string)(error));
}

[[noreturn]] inline void refuse(const asmjit::Operand_& operand, std::string_view reason) {
  // AsmJit 1.9 crashes where it names a label without an emitter.
  const bool has_label =
      operand.JITPROBE_ASMJIT(isLabel, is_label)() ||
      (operand.JITPROBE_ASMJIT(isMem, is_mem)() &&
       operand.as<asmjit::BaseMem>().JITPROBE_ASMJIT(hasBaseLabel, has_base_label)());
  if (has_label) throw Exception("can't capture a label: " + std::string(reason));
  asmjit::String name;
#ifndef ASMJIT_NO_LOGGING
  (void)asmjit::Formatter::JITPROBE_ASMJIT(formatOperand, format_operand)(
      name, asmjit::FormatFlags::kNone, nullptr, asmjit::Arch::kHost, operand);
#endif
  throw Exception("can't capture " + std::string(name.data()) + ": " + std::string(reason));
}

inline Address to_address(const asmjit::Label& label) { return {.label = label.id()}; }

inline Condition flags_say(Comparison comparison) {
  return {.reg = {.bank = RegisterBank::flags}, .comparison = comparison};
}

inline Condition flag_is(uint64_t bit, bool set) {
  Condition condition = flags_say(set ? Comparison::not_equal : Comparison::equal);
  condition.mask = bit;
  return condition;
}

}  // namespace jitprobe::detail
