#include "jit/switch_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "runtime/trace_file.h"

namespace jitprobe {

SwitchRules::SwitchRules() {
  const char* only = secure_getenv(kOnlyVariable);
  std::istringstream lines(only != nullptr ? only : "");
  for (std::string pattern; std::getline(lines, pattern);) only_.push_back(pattern);
}

void SwitchRules::add(std::string_view pattern, bool on) {
  std::erase_if(rules_,
                [&](const Rule& rule) { return pattern == "*" || rule.pattern == pattern; });
  rules_.push_back({std::string(pattern), on});
}

bool SwitchRules::matches(const std::string& pattern, const Site& site) {
  // A name such as "loop[3]" matches itself, too.
  const std::string name(site.switch_name());
  return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool SwitchRules::is_on(const Site& site) const {
  // Callbacks are part of what the program does, so a choice of what to record leaves them alone.
  if (!only_.empty() && !site.callback &&
      std::ranges::none_of(only_, [&](const auto& pattern) { return matches(pattern, site); })) {
    return false;
  }
  const auto rule = std::find_if(rules_.rbegin(), rules_.rend(),
                                 [&](const Rule& each) { return matches(each.pattern, site); });
  return rule == rules_.rend() || rule->on;
}

}  // namespace jitprobe
