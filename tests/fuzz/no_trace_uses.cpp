// For `./dev sanitize`, which would take minutes more to compile all that uses a trace.
#include "tests/fuzz/trace_uses.h"

namespace jitprobe::fuzz {

std::span<const Use> trace_uses() { return {}; }

}  // namespace jitprobe::fuzz
