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

inline void embed_probe(asmjit::BaseEmitter& emitter, Probe probe) {
  const std::vector<uint8_t> site = emit_probe(std::move(probe));
  check(emitter.embed(site.data(), site.size()), "emit", "a probe");
}

[[noreturn]] inline void refuse(const asmjit::Operand_& operand, std::string_view reason,
                                const asmjit::BaseEmitter* namer = nullptr) {
  asmjit::String name;
#ifndef ASMJIT_NO_LOGGING
  (void)asmjit::Formatter::JITPROBE_ASMJIT(formatOperand, format_operand)(
      name, asmjit::FormatFlags::kNone, namer, asmjit::Arch::kHost, operand);
#endif
  throw Exception("can't capture " + std::string(name.data()) + ": " + std::string(reason));
}

}  // namespace jitprobe::detail
