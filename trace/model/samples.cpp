#include "trace/model/samples.h"

#include <algorithm>
#include <array>
#include <utility>

namespace jitprobe::trace {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  const bool has_it = text.ends_with(suffix);
  if (has_it) text.remove_suffix(suffix.size());
  return has_it;
}

using Tiers = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// "parse-12-turbofan", where 12 is the function's index.
std::string_view take_wasm_tier(std::string_view& name) {
  for (const auto& [suffix, tier] : Tiers{{"-liftoff", "liftoff"}, {"-turbofan", "turbofan"}}) {
    if (!take_suffix(name, suffix)) continue;
    name = name.substr(0, name.rfind('-'));
    return tier;
  }
  return {};
}

/// An "o" before the mark is for on-stack replacement, and a "'" behind it for code that is
/// specialized to one context.
std::string_view take_javascript_tier(std::string_view& name) {
  for (const auto& [mark, tier] : Tiers{{"~", "interpreted"},
                                        {"^", "baseline"},
                                        {"+", "maglev"},
                                        {"o+", "maglev"},
                                        {"*", "turbofan"},
                                        {"o*", "turbofan"}}) {
    if (!take_prefix(name, mark)) continue;
    take_prefix(name, "'");
    return tier;
  }
  return {};
}

bool is_engines_own(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"Builtin:", "BytecodeHandler:", "Handler:", "Stub:", "$global::"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

Symbol symbol_named(std::string_view name, CodeKind kind) {
  Symbol symbol = {.kind = kind};
  if (kind != CodeKind::generated) {
    // The parts that a compiler splits off: "f(int) [clone .cold]", or in C "f.cold".
    name = name.substr(0, name.find(" [clone ."));
    take_suffix(name, ".cold");
  } else if (is_engines_own(name)) {
    symbol.kind = CodeKind::engine;
  } else if (name.starts_with("probe:")) {
    symbol.kind = CodeKind::probe;
  } else if (std::ranges::any_of(std::array{"JS:", "Script:", "Eval:", "Function:", "LazyCompile:"},
                                 [&](const char* tag) { return take_prefix(name, tag); })) {
    symbol.tier = take_wasm_tier(name);
    if (symbol.tier.empty()) symbol.tier = take_javascript_tier(name);
    if (name.empty() || name.starts_with(' ')) symbol.function = "(anonymous)";
  } else if (name.starts_with('$') && name.find(':') != name.npos) {
    name.remove_prefix(1);  // Erlang's
  }
  symbol.function += name;
  return symbol;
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
