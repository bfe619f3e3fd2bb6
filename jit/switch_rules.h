// Which sites are on, by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "probes/site.h"

namespace jitprobe {

class SwitchRules {
 public:
  /// Starts from what `record --only` has put in the environment.
  SwitchRules();

  void add(std::string_view pattern, bool on);

  /// The last rule that matches decides.
  bool is_on(const Site& site) const;

  static bool matches(const std::string& pattern, const Site& site);

 private:
  struct Rule {
    std::string pattern;
    bool on;
  };

  std::vector<std::string> only_;
  std::vector<Rule> rules_;
};

}  // namespace jitprobe
