#include "wasm_markers/v8/node/engine.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <atomic>

#include "wasm_markers/v8/node/symbols.h"

namespace jitprobe::v8 {
namespace {

template <typename Function>
Function* find(const Symbols& symbols, std::string_view pattern) {
  void* address = symbols.find(pattern);
  if (address == nullptr) {
    throw Exception(
        fmt::format("its V8 lacks the symbol {}; use a Node.js that is not stripped", pattern));
  }
  return reinterpret_cast<Function*>(address);
}

/// Builds that do not export the function leave it out, and have only its variable.
bool flags_are_frozen(const Symbols& symbols) {
  if (void* is_frozen = symbols.find("_ZN2v88internal8FlagList8IsFrozenEv")) {
    return reinterpret_cast<bool (*)()>(is_frozen)();
  }
  return *find<std::atomic<bool>>(symbols, "_ZN2v88internalL12flags_frozenE");
}

}  // namespace

Engine prepare_node_engine() {
  void* get_version = dlsym(RTLD_DEFAULT, "_ZN2v82V810GetVersionEv");
  if (get_version == nullptr) throw Exception("its engine is not V8");
  const Symbols symbols(get_version);
  const Engine engine = {
      .quirks = find_quirks(reinterpret_cast<const char* (*)()>(get_version)()),
      .emit_trace_instruction = find<Engine::EmitTraceInstruction>(
          symbols, "_ZN2v88internal9Assembler22emit_trace_instructionENS0_9ImmediateE"),
      .emit_byte = find<Engine::EmitByte>(symbols, "_ZN2v88internal9Assembler2dbEh"),
      .set_wire_bytes = find<Engine::SetWireBytes>(
          symbols, "_ZN2v88internal4wasm12NativeModule12SetWireBytesENS_4base11OwnedVectorIKhEE"),
      .compile = find<Engine::Compile>(
          symbols, "_ZN2v88internal4wasm19WasmCompilationUnit18ExecuteCompilationE*"),
      .serialize = find<Engine::Serialize>(symbols, "_ZN2v818CompiledWasmModule9SerializeEv"),
  };
  // Setting a flag would then end the process.
  if (flags_are_frozen(symbols)) {
    throw Exception("its V8 flags can't be changed; leave out --freeze-flags-after-init");
  }
  find<void(const char*)>(symbols,
                          "_ZN2v82V818SetFlagsFromStringEPKc")(engine.quirks.all_flags().c_str());
  return engine;
}

}  // namespace jitprobe::v8
