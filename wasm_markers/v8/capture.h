// Makes the V8 of this process compile each trace_inst mark to a probe.
//
// V8 emits every mark, in every tier and on every thread, through one function of its assembler.
// With that function replaced, code is born with its probes: there is no moment at which it could
// run without them. The assembler is given only an id, so a second hook reads names from each
// module's exports. A third sees each request to compile a function, and pins modules.
#pragma once

#include <cstdint>
#include <functional>

#include "wasm_markers/binary.h"
#include "wasm_markers/v8/engine.h"

namespace jitprobe::v8 {

/// Has the engine compile a module and call its export `f0`. Throws if it can't.
using RunModule = std::function<void(wasm::Bytes module)>;

/// Call it once, before the program compiles any WebAssembly. V8 must be given the flags of
/// `engine.quirks` too. Throws if its code can't be changed.
void install_hooks(const Engine& engine);

/// Tries a mark in each tier, which leaves nothing in the trace. No other thread may compile
/// WebAssembly meanwhile. Throws if capture does not work.
void check_capture(const RunModule& run_module);

}  // namespace jitprobe::v8
