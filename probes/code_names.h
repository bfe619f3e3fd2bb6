// The names that engines and linkers give their code, taken apart.
#pragma once

#include <string>
#include <string_view>

#include "runtime/format.h"

namespace jitprobe {

struct CodeName {
  format::CodeKind kind = format::CodeKind::unknown;
  std::string function;   ///< the same for all its tiers and compilations
  std::string_view tier;  ///< a literal; empty if the engine does not tell
  bool is_of_v8 = false;  ///< a function of JavaScript or WebAssembly
};

/// Takes apart a name as an engine announces it, such as V8's "JS:*parse a.js:1:5".
CodeName split_code_name(std::string_view name, format::CodeKind kind);

/// "f /src/a.js:1:5" as "f a.js:1:5".
std::string without_folders(std::string name);
/// "void ns::f<int>(int) const" as "ns::f<>". What is no such name stays as it is.
std::string without_types(const std::string& name);

}  // namespace jitprobe
