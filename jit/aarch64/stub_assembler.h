// An assembler that knows a stub's frame (layout.h), and so where the program's values are.
#pragma once

#include <asmjit/arm/a64assembler.h>
#include <jitprobe/item.h>

#include <cstdint>
#include <optional>

#include "jit/assembling.h"

namespace jitprobe::aarch64 {

// The registers that a stub changes. trampolines.S knows them by number.
inline constexpr asmjit::a64::GpX kSource = asmjit::a64::x10;   ///< only if it reads memory
inline constexpr asmjit::a64::GpX kOnFault = asmjit::a64::x11;  ///< likewise
inline constexpr asmjit::a64::GpX kLane = asmjit::a64::x12;
inline constexpr asmjit::a64::GpX kChunk = asmjit::a64::x13;
inline constexpr asmjit::a64::GpX kRecord = asmjit::a64::x14;
inline constexpr asmjit::a64::GpX kValue = asmjit::a64::x15;

/// Nothing that it emits changes the flags.
class StubAssembler : public asmjit::a64::Assembler, public DeferredCode {
 public:
  using Gp = asmjit::a64::Gp;
  using Mem = asmjit::a64::Mem;

  /// `resume` is given for a direct stub.
  StubAssembler(asmjit::CodeHolder& code, bool reads_memory, std::optional<uintptr_t> resume);

  /// Makes the frame and saves the scratch registers in it.
  void open_frame();
  void close_frame();
  /// Goes on in the program.
  void resume_program();

  /// Whether `reg` is a general register that still has the program's value.
  bool is_in_place(const Register& reg) const;
  /// Returns a register whose low bytes are the program's value of `reg`, which is not a vector:
  /// that register itself, or else `spare`.
  Gp program_value(const Register& reg, const Gp& spare);
  /// The same, always in `target`, and widened with zeros.
  void load_widened(const Gp& target, const Register& reg);
  /// Puts the slot's address into `spare`.
  Mem spill_slot(const Spill& spill, const Gp& spare);

  /// Each moves 1, 2, 4 or 8 bytes.
  void load(const Gp& target, const Mem& from, uint32_t size);
  void store(const Gp& value, const Mem& to, uint32_t size);
  void add_constant(const Gp& target, const Gp& source, int32_t amount);
  /// In one instruction, whatever the value.
  void load_constant(const Gp& target, uint64_t value);

  /// Moves kRecord, which starts at the record's first byte, to this offset in it.
  void seek_in_record(uint32_t offset);
  /// A place in the record, which any store can reach, as it can the 16 bytes that follow.
  Mem in_record(uint32_t offset);

  /// Calls a label of trampolines.S.
  void call_trampoline(void (*trampoline)());
  /// Calls a hit-safe function, whose argument is in kChunk and whose result is in kValue.
  void call_hit_safe(uint64_t function);

 private:
  int32_t frame_size() const;
  std::optional<int32_t> frame_slot(uint32_t id) const;
  Gp general_value(uint32_t id, const Gp& spare);

  bool reads_memory_;
  std::optional<uintptr_t> resume_;
  uint32_t record_offset_ = 0;
};

/// `reg` as an x register for a size of 8, else as a w register.
asmjit::a64::Gp narrowed(const asmjit::a64::Gp& reg, uint32_t size);

}  // namespace jitprobe::aarch64
