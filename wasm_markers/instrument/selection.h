// Functions as people name them.
#pragma once

#include <string>
#include <vector>

#include "wasm_markers/module.h"

namespace jitprobe::wasm {

/// The defined functions that have this name or export, or else this index, or else whose names
/// match this glob. Throws, with near names, if there are none.
std::vector<uint32_t> select_functions(const Module& module, const std::string& pattern);
/// Whether that would find one.
bool matches_any_function(const Module& module, const std::string& pattern);

/// Printable and not too long for a marker. A function without a name is called as in V8's stacks.
std::string display_name(const Module& module, uint32_t function);

}  // namespace jitprobe::wasm
