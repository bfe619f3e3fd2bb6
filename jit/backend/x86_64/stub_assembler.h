// An assembler that knows a stub's frame (layout.h), and so where the program's values are.
#pragma once

#include <asmjit/x86.h>

#include <cstdint>

#include "jit/backend/assembling.h"
#include "jit/backend/x86_64/layout.h"
#include "probes/shape.h"

namespace jitprobe::x86_64 {

class StubAssembler : public asmjit::x86::Assembler, public DeferredCode {
 public:
  using Gp = asmjit::x86::Gp;

  StubAssembler(asmjit::CodeHolder& code, const Shape& shape) : Assembler(&code), shape_(shape) {}

  /// Whether the stub may compute with the flags. One that only stores registers is faster without.
  bool has_flags() const;
  /// Both change rax.
  void save_flags();
  void restore_flags();
  /// Gives the program its registers back, and goes on there.
  void resume_program();

  /// Returns a register whose low bytes are the program's value of `reg`, which is not a vector:
  /// that register itself, or else `spare`. The flags are kept.
  Gp program_value(const Register& reg, const Gp& spare);
  asmjit::x86::Mem spill_slot(const Spill& spill, const Gp& spare);
  /// Into rdx. Changes rax.
  void load_address(const Address& address);

  /// Calls a hit-safe function, whose argument is in rdx and whose result is in rax.
  void call_hit_safe(uint64_t function);

 private:
  Gp general_value(uint32_t id, const Gp& spare);
  /// For a register of 4 or 8 bytes: its value, widened with zeros.
  void load_widened(const Gp& target, const Register& reg);

  const Shape& shape_;
};

/// `reg` at a width of 1, 2, 4 or 8 bytes.
asmjit::x86::Gp narrowed(const asmjit::x86::Gp& reg, uint32_t size);

inline asmjit::x86::Mem frame(int32_t offset) { return asmjit::x86::ptr(asmjit::x86::rsp, offset); }

asmjit::x86::Mem thread_local_slot(const auto& variable) {
  asmjit::x86::Mem slot = asmjit::x86::ptr_abs(offset_in_thread(variable));
  slot.setSegment(asmjit::x86::fs);
  return slot;
}

}  // namespace jitprobe::x86_64
