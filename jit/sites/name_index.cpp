#include "jit/sites/name_index.h"

#include <utility>

#include "jit/sites/switch_rules.h"

namespace jitprobe {
namespace {

constexpr int kSearchesWithoutIndex = 16;

}  // namespace

bool NameIndex::ByName::operator()(SiteNumber left, SiteNumber right) const {
  return std::pair(site_of(left).switch_name(), left) <
         std::pair(site_of(right).switch_name(), right);
}

bool NameIndex::ByName::operator()(SiteNumber left, std::string_view right) const {
  return site_of(left).switch_name() < right;
}

std::vector<SiteNumber> NameIndex::matching(const std::string& pattern) {
  std::vector<SiteNumber> found;
  const auto consider = [&](SiteNumber number) {
    if (matches(pattern, site_of(number).switch_name())) found.push_back(number);
  };
  const std::vector<std::string> prefixes = prefixes_of(pattern);
  if (prefixes[0].empty() || (!sorted_ && ++searches_ <= kSearchesWithoutIndex)) {
    table_.for_each(consider);
    return found;
  }
  if (!sorted_) {
    std::set<SiteNumber, ByName> all;
    table_.for_each([&](SiteNumber number) { all.insert(number); });
    sorted_ = std::move(all);
  }
  for (const std::string_view prefix : prefixes) {
    // "block_1" is not about "block_10".
    const bool is_whole_name = prefix == pattern;
    for (auto it = sorted_->lower_bound(prefix); it != sorted_->end(); ++it) {
      const std::string_view name = site_of(*it).switch_name();
      if (is_whole_name ? name != prefix : !name.starts_with(prefix)) break;
      consider(*it);
    }
  }
  return found;
}

}  // namespace jitprobe
