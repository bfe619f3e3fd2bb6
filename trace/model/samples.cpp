#include "trace/model/samples.h"

#include <array>
#include <utility>

#include "probes/code_names.h"

namespace jitprobe::trace {

Symbol symbol_named(std::string_view name, CodeKind kind) {
  CodeName split = split_code_name(name, kind);
  return {.kind = split.kind, .function = std::move(split.function), .tier = split.tier};
}

std::string name_with_tier(const Symbol& symbol) {
  return symbol.tier.empty() ? symbol.function
                             : symbol.function + " [" + std::string(symbol.tier) + "]";
}

std::string module_of(const Symbol& symbol) {
  return symbol.module.empty() ? "[" + std::string(name_of(symbol.kind)) + "]" : symbol.module;
}

std::string_view name_of(CodeKind kind) {
  constexpr std::array kNames = {"engine", "generated", "probe", "unknown"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace jitprobe::trace
