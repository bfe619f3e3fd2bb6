// An assembler that knows a stub's frame (layout.h), and so where the program's values are.
#pragma once

#include <asmjit/x86.h>
#include <jitprobe/item.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "jit/assembling.h"

namespace jitprobe::x86_64 {

class StubAssembler : public asmjit::x86::Assembler, public DeferredCode {
 public:
  using Gp = asmjit::x86::Gp;

  /// `scratch` are the registers that the stub changes. `resume` is given for a direct stub.
  StubAssembler(asmjit::CodeHolder& code, std::vector<Gp> scratch, std::optional<uintptr_t> resume);

  /// Makes the frame and saves the scratch registers in it.
  void open_frame();
  void close_frame();
  /// Goes on in the program.
  void resume_program();
  /// A direct site has not pushed its pc. Changes rax.
  void put_pc_in_frame();

  /// Returns a register whose low bytes are the program's value of `reg`, which is not a vector:
  /// that register itself, or else `spare`. The flags are kept.
  Gp program_value(const Register& reg, const Gp& spare);
  /// For a register of 4 or 8 bytes: the same, always in `target`, and widened with zeros.
  void load_widened(const Gp& target, const Register& reg);
  asmjit::x86::Mem spill_slot(const Spill& spill, const Gp& spare);

  /// Calls a hit-safe function, whose result is in rax. Changes rdx.
  void call_hit_safe(uint64_t function, uint32_t argument);

 private:
  int32_t frame_size() const;
  Gp general_value(uint32_t id, const Gp& spare);

  std::vector<Gp> scratch_;
  std::optional<uintptr_t> resume_;
};

/// `reg` at a width of 1, 2, 4 or 8 bytes.
asmjit::x86::Gp narrowed(const asmjit::x86::Gp& reg, uint32_t size);

}  // namespace jitprobe::x86_64
