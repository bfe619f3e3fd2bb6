#include "wasm_markers/instrument/selection.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "printer/escape.h"
#include "probes/capture_list.h"

namespace jitprobe::wasm {
namespace {

/// Leaves room for a prefix and a suffix in the 1,000 bytes of a marker's name.
constexpr size_t kMaxNameBytes = 900;
constexpr size_t kSuggestions = 3;
constexpr size_t kMaxComparedBytes = 128;

struct Name {
  std::string text;
  uint32_t function;
};

std::vector<Name> all_names(const Module& module) {
  std::vector<Name> names;
  for (uint32_t i = 0; i < module.functions.size(); ++i) {
    const std::string_view name = module.functions[i].name;
    names.push_back({name.empty() ? display_name(module, i) : std::string(name), i});
  }
  for (const Export& exported : module.exports) {
    if (exported.kind == ExternalKind::function && exported.index < module.functions.size()) {
      names.push_back({std::string(exported.name), exported.index});
    }
  }
  return names;
}

/// The fewest edits that make `pattern` a part of `name`, in either case.
size_t distance(std::string_view pattern, std::string_view name) {
  name = name.substr(0, kMaxComparedBytes);
  std::vector<size_t> row(name.size() + 1);
  for (const unsigned char wanted : pattern.substr(0, kMaxComparedBytes)) {
    if (wanted == '*') continue;
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < name.size(); ++i) {
      const bool same = std::tolower(wanted) == std::tolower(static_cast<unsigned char>(name[i]));
      const size_t best = std::min({diagonal + (same ? 0 : 1), row[i] + 1, row[i + 1] + 1});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return std::ranges::min(row);
}

[[noreturn]] void refuse_unmatched(const Module& module, std::span<const Name> names,
                                   std::string_view pattern) {
  std::set<std::tuple<size_t, size_t, std::string_view>> nearest;
  for (const Name& name : names) {
    if (name.function < module.imported_functions) continue;
    nearest.emplace(distance(pattern, name.text), name.text.size(), name.text);
    if (nearest.size() > kSuggestions) nearest.erase(std::prev(nearest.end()));
  }
  if (nearest.empty()) throw Exception("the module defines no functions");
  std::vector<std::string> suggestions;
  suggestions.reserve(nearest.size());
  for (const auto& [edits, size, name] : nearest) suggestions.push_back(escaped(name));
  throw Exception(fmt::format(
      "no function matches '{}'; the nearest names are '{}', and the indices are {} to {}",
      escaped(pattern), fmt::join(suggestions, "', '"), module.imported_functions,
      module.functions.size() - 1));
}

std::set<uint32_t> find_matches(const Module& module, std::span<const Name> names,
                                const std::string& pattern) {
  std::set<uint32_t> matches;
  for (const Name& name : names) {
    if (name.text == pattern) matches.insert(name.function);
  }
  const std::optional<uint64_t> index = parse_unsigned(pattern);
  if (matches.empty() && index && *index < module.functions.size())
    matches.insert(static_cast<uint32_t>(*index));
  if (matches.empty() || pattern == "*") {
    for (const Name& name : names) {
      if (fnmatch(pattern.c_str(), name.text.c_str(), 0) == 0) matches.insert(name.function);
    }
  }
  return matches;
}

}  // namespace

bool matches_any_function(const Module& module, const std::string& pattern) {
  const std::set<uint32_t> matches = find_matches(module, all_names(module), pattern);
  return matches.lower_bound(module.imported_functions) != matches.end();
}

std::vector<uint32_t> select_functions(const Module& module, const std::string& pattern) {
  const std::vector<Name> names = all_names(module);
  const std::set<uint32_t> matches = find_matches(module, names, pattern);
  if (matches.empty()) refuse_unmatched(module, names, pattern);
  std::vector<uint32_t> defined(matches.lower_bound(module.imported_functions), matches.end());
  if (defined.empty()) {
    throw Exception(fmt::format("'{}' matches only imported functions, which have no code here",
                                escaped(pattern)));
  }
  return defined;
}

std::string display_name(const Module& module, uint32_t function) {
  const std::string_view name = module.functions[function].name;
  if (name.empty()) return fmt::format("wasm-function[{}]", function);
  std::string text = escaped(name);
  if (text.size() <= kMaxNameBytes) return text;
  size_t size = kMaxNameBytes;
  while (utf8_character_size(std::string_view(text).substr(size)) == 0) --size;
  return text.substr(0, size) + "...";
}

}  // namespace jitprobe::wasm
