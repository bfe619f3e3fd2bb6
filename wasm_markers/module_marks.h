// What a module says about its marks.
#pragma once

#include <string_view>
#include <vector>

#include "wasm_markers/mark_list.h"

namespace jitprobe::wasm {

/// Whether `body`, with its locals, is that of a marker: it does nothing.
bool is_marker_body(Bytes body);

/// Whether `name` looks like f0, f1, ..., which give a marker's position and not its meaning.
bool is_positional_name(std::string_view name);

struct NamedMarker : ListedMarker {
  bool is_listed = false;  ///< so it is one of ours, and its name spells its role
};

/// The ids that a marker module names, by exporting an empty function with that mark, or that an
/// instrumented one lists. Throws if the module's section of marks is one that V8 ignores.
std::vector<NamedMarker> read_named_markers(Bytes module);

}  // namespace jitprobe::wasm
