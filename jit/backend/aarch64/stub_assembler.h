// An assembler that knows a stub's frame (layout.h), and so where the program's values are.
#pragma once

#include <asmjit/arm/a64assembler.h>

#include <cstdint>
#include <optional>

#include "jit/backend/aarch64/layout.h"
#include "jit/backend/assembling.h"
#include "probes/shape.h"

namespace jitprobe::aarch64 {

// The registers that a stub changes. trampolines.S knows them by number.
inline constexpr asmjit::a64::GpX kSource = asmjit::a64::x10;   ///< only if it reads memory
inline constexpr asmjit::a64::GpX kOnFault = asmjit::a64::x11;  ///< likewise
inline constexpr asmjit::a64::GpX kLane = asmjit::a64::x12;
inline constexpr asmjit::a64::GpX kChunk = asmjit::a64::x13;
inline constexpr asmjit::a64::GpX kRecord = asmjit::a64::x14;
inline constexpr asmjit::a64::GpX kValue = asmjit::a64::x15;
inline constexpr asmjit::a64::GpX kEntry = asmjit::a64::x16;  ///< free once its id is stored

/// Nothing that it emits changes the flags.
class StubAssembler : public asmjit::a64::Assembler, public DeferredCode {
 public:
  using Gp = asmjit::a64::Gp;
  using Mem = asmjit::a64::Mem;

  StubAssembler(asmjit::CodeHolder& code, const Shape& shape) : Assembler(&code), shape_(shape) {}

  /// Those that the site and the dispatcher have not saved.
  void save_scratch();
  void restore_scratch();
  /// Gives the program its registers back, and returns to the site.
  void resume_program();

  /// Whether `reg` is a general register that still has the program's value.
  bool is_in_place(const Register& reg) const;
  /// Returns a register whose low bytes are the program's value of `reg`, which is not a vector:
  /// that register itself, or else `spare`.
  Gp program_value(const Register& reg, const Gp& spare);
  /// Puts the slot's address into `spare`.
  Mem spill_slot(const Spill& spill, const Gp& spare);
  /// Into kSource. Changes kValue.
  void load_address(const Address& address);

  /// Each moves 1, 2, 4 or 8 bytes.
  void load(const Gp& target, const Mem& from, uint32_t size);
  void store(const Gp& value, const Mem& to, uint32_t size);
  void add_constant(const Gp& target, const Gp& source, int32_t amount);
  /// In one instruction, whatever the value.
  void load_constant(const Gp& target, uint64_t value);
  void load_thread_local(const Gp& target, uint64_t offset);
  /// Adds 1 atomically, and leaves the value before that in `former`. Changes kChunk and kValue.
  void increment(const Gp& address, const Gp& former);

  /// Says that kRecord points to this offset in a record.
  void start_record(uint32_t offset = 0) { record_offset_ = offset; }
  /// Moves kRecord to this offset in it.
  void seek_in_record(uint32_t offset);
  /// A place in the record, which any store can reach, as it can the 16 bytes that follow.
  Mem in_record(uint32_t offset);

  /// Calls a hit-safe function, whose argument is in kRecord and whose result is in kValue.
  void call_hit_safe(uint64_t function);

 private:
  bool saves_scratch() const;
  std::optional<int32_t> frame_slot(uint32_t id) const;
  Gp general_value(uint32_t id, const Gp& spare);
  /// The value of a general register, widened with zeros.
  void load_widened(const Gp& target, const Register& reg);

  const Shape& shape_;
  uint32_t record_offset_ = 0;
};

/// `reg` as an x register for a size of 8, else as a w register.
asmjit::a64::Gp narrowed(const asmjit::a64::Gp& reg, uint32_t size);

}  // namespace jitprobe::aarch64
