#include "wasm_markers/v8/engine.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace jitprobe::v8 {
namespace {

// The asynchronous decoder of streamed modules drops their marks. Without it, V8 collects a stream
// and compiles it like any other bytes.
constexpr std::string_view kCommonFlags =
    "--experimental-wasm-instruction-tracing --no-wasm-async-compilation";

struct Quirks {
  std::string_view version_prefix;
  std::string_view flags;
};

constexpr std::array kQuirks = {
    // Node.js 20
    Quirks{.version_prefix = "11.3.", .flags = ""},
    // Node.js 22. Inlining into JavaScript drops the mark of a function that is only `end`.
    Quirks{.version_prefix = "12.4.", .flags = "--no-turbo-inline-js-wasm-calls"},
};
constexpr std::string_view kWayOut = "use Node.js 20 or 22";

template <typename Function>
Function* find_function(const char* symbol) {
  void* address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr) {
    throw Exception(fmt::format("its V8 does not export {}; {}", symbol, kWayOut));
  }
  return reinterpret_cast<Function*>(address);
}

const Quirks& find_quirks() {
  const std::string_view version = find_function<const char*()>("_ZN2v82V810GetVersionEv")();
  const auto* quirks = std::ranges::find_if(
      kQuirks, [&](const Quirks& row) { return version.starts_with(row.version_prefix); });
  if (quirks == kQuirks.end()) {
    throw Exception(fmt::format("its V8, {}, is not supported; {}", version, kWayOut));
  }
  return *quirks;
}

}  // namespace

Engine find_engine() {
  const Quirks& quirks = find_quirks();
  // Setting a flag would then end the process.
  if (find_function<bool()>("_ZN2v88internal8FlagList8IsFrozenEv")()) {
    throw Exception("its V8 flags can't be changed; leave out --freeze-flags-after-init");
  }
  return {
      .emit_trace_instruction = find_function<Engine::EmitTraceInstruction>(
          "_ZN2v88internal9Assembler22emit_trace_instructionENS0_9ImmediateE"),
      .emit_byte = find_function<Engine::EmitByte>("_ZN2v88internal9Assembler2dbEh"),
      .set_wire_bytes = find_function<Engine::SetWireBytes>(
          "_ZN2v88internal4wasm12NativeModule12SetWireBytesENS_4base11OwnedVectorIKhEE"),
      .set_flags = find_function<Engine::SetFlags>("_ZN2v82V818SetFlagsFromStringEPKc"),
      .flags = fmt::format("{} {}", kCommonFlags, quirks.flags),
  };
}

}  // namespace jitprobe::v8
