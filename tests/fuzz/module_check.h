// What must hold for any bytes that are read as a WebAssembly module.
#pragma once

#include <string_view>

#include "tests/fuzz/targets.h"

namespace jitprobe::fuzz {

/// They are inspected and instrumented in both forms, and what comes of that can be read again.
/// False if they are refused.
bool check_module(std::string_view input, Uses uses);

}  // namespace jitprobe::fuzz
