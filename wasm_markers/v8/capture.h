// Makes the V8 of this process compile each trace_inst mark to a probe.
//
// V8 emits every mark, in every tier and on every thread, through one function of its assembler.
// With that function replaced, code is born with its probes: there is no moment at which it could
// run without them. The assembler is given only an id, so a second hook reads names from each
// module's exports.
#pragma once

#include <cstdint>
#include <functional>

#include "wasm_markers/binary.h"

namespace jitprobe::v8 {

/// Has the engine compile a module and call its export `f0`. Throws if it can't.
using RunModule = std::function<void(wasm::Bytes module)>;

/// Call it once, before the program compiles any WebAssembly. It tries a mark of its own through
/// `run_module`, which leaves nothing in the trace. Throws if capture does not work.
void start_capture(const RunModule& run_module);

}  // namespace jitprobe::v8
