// Which sites are on, by name.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe {

/// A shell pattern. A name such as "loop[3]" matches itself, too.
bool matches(const std::string& pattern, std::string_view name);

/// Each name that matches starts with just one of these.
std::vector<std::string> prefixes_of(const std::string& pattern);

class SwitchRules {
 public:
  /// Starts from what `record --only` has put in the environment.
  SwitchRules();

  void add(const std::string& pattern, bool on);

  /// The last rule that matches decides.
  bool is_on(std::string_view name, bool is_callback) const;

 private:
  struct Verdict {
    uint64_t order = 0;
    bool on = true;
  };

  std::vector<std::string> only_;
  /// By prefix and then by pattern, so that a name meets only the rules that may be about it.
  std::map<std::string, std::map<std::string, Verdict>, std::less<>> rules_;
  std::set<size_t> prefix_sizes_;
  uint64_t added_ = 0;
};

}  // namespace jitprobe
