// Names for generated code in perf and gdb. JITPROBE_ANNOUNCE asks for the same from outside.
#pragma once

#include <jitprobe/detail/calls.h>

#include <cstdint>

namespace jitprobe {

enum class Tool : uint8_t {
  perf_map,  ///< names, in /tmp/perf-PID.map
  jitdump,   ///< names, code and source lines, for `perf inject --jit`
  gdb,       ///< names and source lines, through GDB's JIT interface
};

/// Tells the tool of all registered code and probes, those that exist and those to come, in this
/// process and its forks. Throws if the tool's file can't be made. A second call does nothing.
inline void announce_code_to(Tool tool) {
  detail::succeed(jitprobe_announce_code_to(static_cast<jitprobe_tool>(tool)));
}

}  // namespace jitprobe
