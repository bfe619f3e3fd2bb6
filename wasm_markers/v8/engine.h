// The V8 of this process: what differs between versions, and the functions that capture needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace jitprobe::v8 {

/// V8's base::OwnedVector<const uint8_t>.
struct OwnedBytes {
  const uint8_t* data;
  size_t size;
};

/// The first parameter of a member function is its object.
struct Engine {
  /// Emits a mark. Its Immediate is passed in one register, with the value in the low half.
  using EmitTraceInstruction = void(void* assembler, uint32_t id);
  using EmitByte = void(void* assembler, uint8_t byte);
  /// Gives a new module its bytes, before any function is compiled. They are passed by value, which
  /// for a class with a destructor means by address.
  using SetWireBytes = void(void* native_module, OwnedBytes* bytes);
  using SetFlags = void(const char* flags);

  EmitTraceInstruction* emit_trace_instruction;
  EmitByte* emit_byte;
  SetWireBytes* set_wire_bytes;
  SetFlags* set_flags;
  /// With these, this version compiles every mark.
  std::string flags;
};

/// Throws if it is not a version whose marks can all be recorded.
Engine find_engine();

}  // namespace jitprobe::v8
