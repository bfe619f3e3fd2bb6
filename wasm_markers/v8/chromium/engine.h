// Finds the V8 of a Chromium process by its machine code.
#pragma once

#include "wasm_markers/v8/engine.h"

namespace jitprobe::v8 {

/// Also sets the engine's flags, so call it before V8 starts. Throws if this build's marks can't be
/// recorded.
Engine prepare_chromium_engine();

}  // namespace jitprobe::v8
