#include "probes/code_names.h"

#include <algorithm>
#include <array>
#include <utility>

namespace jitprobe {
namespace {

using format::CodeKind;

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

CodeName split_code_name(std::string_view name, CodeKind kind) {
  CodeName split = {.kind = kind};
  if (kind != CodeKind::generated) {
    // The parts that a compiler splits off: "f(int) [clone .cold]", or in C "f.cold".
    name = name.substr(0, name.find(" [clone ."));
    take_suffix(name, ".cold");
  } else if (is_engines_own(name)) {
    split.kind = CodeKind::engine;
  } else if (name.starts_with("probe:")) {
    split.kind = CodeKind::probe;
  } else if (std::ranges::any_of(std::array{"JS:", "Script:", "Eval:", "Function:", "LazyCompile:"},
                                 [&](const char* tag) { return take_prefix(name, tag); })) {
    split.is_of_v8 = true;
    split.tier = take_wasm_tier(name);
    if (split.tier.empty()) split.tier = take_javascript_tier(name);
    if (name.empty() || name.starts_with(' ')) split.function = "(anonymous)";
  } else if (name.starts_with('$') && name.find(':') != name.npos) {
    name.remove_prefix(1);  // Erlang's
  }
  split.function += name;
  return split;
}

std::string without_folders(std::string name) {
  const size_t slash = name.find('/');
  if (slash == name.npos || slash == 0 || (name[slash - 1] != ' ' && name[slash - 1] != ':'))
    return name;
  const bool is_url = name.compare(slash, 2, "//") == 0;
  const size_t start = is_url ? name.rfind(' ', slash) + 1 : slash;
  return name.erase(start, name.rfind('/') + 1 - start);
}

std::string without_types(const std::string& name) {
  size_t end = name.rfind(')');
  if (end == name.npos || (end + 1 != name.size() && !name.ends_with(") const"))) return name;
  for (int depth = 1; depth > 0 && end > 0;) {
    --end;
    depth += (name[end] == ')' ? 1 : 0) - (name[end] == '(' ? 1 : 0);
  }
  std::string text;
  int angles = 0;
  int brackets = 0;
  for (size_t i = 0; i < end; ++i) {
    if (angles == 0 && name.compare(i, 8, "operator") == 0) return text + name.substr(i, end - i);
    const char each = name[i];
    if (each == '>') --angles;
    if (angles == 0) text += each;
    if (each == '<') ++angles;
    brackets += (each == '(' ? 1 : 0) - (each == ')' ? 1 : 0);
    if (each == ' ' && angles == 0 && brackets == 0) text.clear();
  }
  return text.empty() ? name : text;
}

}  // namespace jitprobe
