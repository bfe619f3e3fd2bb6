// Markers for a Node.js whose own marks can't be captured: native functions that each run a probe.
#pragma once

namespace jitprobe::v8 {

/// Sets `exports.nativeMarker(id, name)`, which returns such a function. The npm package calls it.
void export_native_markers(void* env, void* exports);

}  // namespace jitprobe::v8
