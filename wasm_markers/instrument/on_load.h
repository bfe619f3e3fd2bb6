// Instruments modules as a program loads them, for `record --wasm-functions` and the npm package.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wasm_markers/instrument/instrument.h"

namespace jitprobe::wasm {

/// Holds on_load_text().
inline constexpr const char* kOnLoadVariable = "JITPROBE_WASM_FUNCTIONS";

/// Lines: "counts" or "slices", the captures, and then the patterns. js/src/on_load.ts writes it
/// too.
std::string on_load_text(const InstrumentOptions& options);

/// Empty if none of its functions is wanted. Throws if one is, and it can't be done.
std::vector<uint8_t> instrument_on_load(Bytes bytes, const std::string& text);

}  // namespace jitprobe::wasm
