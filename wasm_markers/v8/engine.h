// The V8 of this process: what differs between versions, and the functions that capture needs.
// Each program that embeds V8 has its own way to find them, and fills in an Engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace jitprobe::v8 {

struct Quirks {
  /// The start of V8's version.
  std::string_view version_prefix;
  /// Those that this version needs to compile every mark, beside the ones that all need.
  std::string_view flags;
  /// Modules that have marks must then be pinned: kept in the baseline tier.
  bool optimizer_drops_marks;

  [[nodiscard]] std::string all_flags() const;
};

/// Throws if it is not a version whose marks can all be recorded.
const Quirks& find_quirks(std::string_view version);

/// V8's base::OwnedVector<const uint8_t>, and its base::Vector.
struct OwnedBytes {
  const uint8_t* data;
  size_t size;
};

/// V8's ExecutionTier.
enum class Tier : int8_t { baseline = 1, optimized = 2 };

/// The start of V8's WasmCompilationUnit: a request to compile one function.
struct CompilationUnit {
  int32_t function;
  Tier tier;
};

/// V8's WireBytesStorage, from which the compilers get a module's bytes.
struct WireBytesStorage {
  struct VirtualFunctions {
    void* destructor;
    void* deleting_destructor;
    OwnedBytes (*get_code)(const WireBytesStorage* self, uint64_t offset_and_size);
  };
  const VirtualFunctions* functions;

  [[nodiscard]] const uint8_t* module_start() const { return functions->get_code(this, 0).data; }
};

/// The first parameter of a member function is its object. Before that comes the place for a
/// result that has a destructor.
struct Engine {
  /// Assembler::emit_trace_instruction. Its Immediate is passed in one register, with the value in
  /// the low half.
  using EmitTraceInstruction = void(void* assembler, uint32_t id);
  /// Assembler::db
  using EmitByte = void(void* assembler, uint8_t byte);
  /// NativeModule::SetWireBytes gives a new module its bytes, before any function is compiled. They
  /// are passed by value, which for a class with a destructor means by address.
  using SetWireBytes = void(void* native_module, OwnedBytes* bytes);
  /// WasmCompilationUnit::ExecuteCompilation. Its last two or three parameters vary by version.
  using Compile = void*(void* result, CompilationUnit* unit, void* environment,
                        const WireBytesStorage* storage, void*, void*, void*);
  /// CompiledWasmModule::Serialize gives a module's optimized code to a cache.
  using Serialize = OwnedBytes*(OwnedBytes* result, void* module);

  Quirks quirks;
  EmitTraceInstruction* emit_trace_instruction;
  EmitByte* emit_byte;
  SetWireBytes* set_wire_bytes;
  Compile* compile;
  /// Not needed where modules are pinned, since V8 never serializes baseline code.
  Serialize* serialize;
  /// Gives a new module its marks, where no flag keeps V8 from dropping those of a stream.
  void (*restore_marks)(void* native_module, OwnedBytes bytes) = nullptr;
};

}  // namespace jitprobe::v8
