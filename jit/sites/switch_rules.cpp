#include "jit/sites/switch_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "runtime/environment.h"

namespace jitprobe {

bool matches(const std::string& pattern, std::string_view name) {
  return name == pattern || pattern == "*" ||
         fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::vector<std::string> prefixes_of(const std::string& pattern) {
  const std::string head = pattern.substr(0, pattern.find_first_of("*?[\\"));
  const std::string_view rest = std::string_view(pattern).substr(head.size());
  // Or each of "block[1]", "block[2]" and so on would be about all blocks.
  const size_t end = rest.find_first_of("]!^-[\\", 1);
  if (!rest.starts_with('[') || end == 1 || end == rest.npos || rest[end] != ']') return {head};
  std::vector<std::string> prefixes = {pattern};
  for (const char each : std::set(&rest[1], &rest[end])) prefixes.push_back(head + each);
  return prefixes;
}

SwitchRules::SwitchRules() {
  const char* only = secure_getenv(kOnlyVariable);
  std::istringstream lines(only != nullptr ? only : "");
  for (std::string pattern; std::getline(lines, pattern);) only_.push_back(pattern);
}

void SwitchRules::add(const std::string& pattern, bool on) {
  if (pattern == "*") {
    rules_.clear();
    prefix_sizes_.clear();
  }
  ++added_;
  for (const std::string& prefix : prefixes_of(pattern)) {
    rules_[prefix][pattern] = {added_, on};
    prefix_sizes_.insert(prefix.size());
  }
}

bool SwitchRules::is_on(std::string_view name, bool is_callback) const {
  // Callbacks are part of what the program does, so a choice of what to record leaves them alone.
  if (!only_.empty() && !is_callback &&
      std::ranges::none_of(only_, [&](const auto& pattern) { return matches(pattern, name); })) {
    return false;
  }
  Verdict last;
  for (const size_t size : prefix_sizes_) {
    if (size > name.size()) break;
    const auto rules = rules_.find(name.substr(0, size));
    if (rules == rules_.end()) continue;
    for (const auto& [pattern, verdict] : rules->second) {
      if (verdict.order > last.order && matches(pattern, name)) last = verdict;
    }
  }
  return last.on;
}

}  // namespace jitprobe
