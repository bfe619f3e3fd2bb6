// Finds the sites that a pattern is about.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jit/sites/site_table.h"

namespace jitprobe {

/// Most programs switch a few times or never. So it looks at all sites at first, and takes memory
/// and time for each site only in a program that goes on switching.
class NameIndex {
 public:
  explicit NameIndex(const SiteTable& table) : table_(table) {}

  void add(SiteNumber number) {
    if (sorted_) sorted_->insert(number);
  }
  void remove(SiteNumber number) {
    if (sorted_) sorted_->erase(number);
  }

  std::vector<SiteNumber> matching(const std::string& pattern);

 private:
  struct ByName {
    using is_transparent = void;
    bool operator()(SiteNumber left, SiteNumber right) const;
    bool operator()(SiteNumber left, std::string_view right) const;
  };

  const SiteTable& table_;
  std::optional<std::set<SiteNumber, ByName>> sorted_;
  int searches_ = 0;
};

}  // namespace jitprobe
