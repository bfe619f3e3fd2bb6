// Sound inputs for a fuzzer to start from. Each tries to have one of everything.
#pragma once

#include "tests/fuzz/targets.h"

namespace jitprobe::fuzz {

Seeds version_1_seeds();
Seeds version_2_seeds();
Seeds json_seeds();
Seeds cpu_profile_seeds();
Seeds perfetto_seeds();
Seeds systrace_seeds();
Seeds rawtrace_seeds();
Seeds htrace_seeds();
Seeds wrapper_seeds();
Seeds wasm_seeds();

}  // namespace jitprobe::fuzz
