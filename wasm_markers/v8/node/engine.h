// Finds the V8 of a Node.js process by its symbols.
#pragma once

#include "wasm_markers/v8/engine.h"

namespace jitprobe::v8 {

/// Also sets the engine's flags. Throws, with nothing changed, if its marks can't be recorded.
Engine prepare_node_engine();

}  // namespace jitprobe::v8
