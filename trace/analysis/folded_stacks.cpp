#include "trace/analysis/folded_stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "printer/escape.h"

namespace jitprobe::trace {
namespace {

/// The format has no way to quote its separator.
std::string frame(std::string_view name) {
  std::string text = name.empty() ? "(unnamed)" : escaped(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

void fold_slices(const SliceTimes& slices, const std::function<void(std::string_view)>& write) {
  std::vector<std::string> frames;
  for (const SliceTotals& totals : slices.by_name()) frames.push_back(frame(totals.name));
  std::vector<uint32_t> names;
  for (const StackNode& leaf : slices.nodes()) {
    if (slices.width_of(leaf) == 0) continue;
    names = {leaf.name};
    for (uint32_t at = leaf.parent; at != kNoRow; at = slices.nodes()[at].parent) {
      names.push_back(slices.nodes()[at].name);
    }
    std::string line;
    for (size_t i = names.size(); i-- > 0;) line.append(frames[names[i]]).append(i > 0 ? ";" : " ");
    write(fmt::format("{}{}\n", line, slices.width_of(leaf)));
  }
}

}  // namespace

Folding fold_stacks(const ProfileData& profile,
                    const std::function<void(std::string_view)>& write) {
  if (!profile.slices.nodes().empty()) {
    fold_slices(profile.slices, write);
    return Folding::slices;
  }
  if (profile.paths.time().raw > 0) {
    for (const Transition& step : profile.paths.transitions()) {
      if (step.time.time().value_or(0) == 0) continue;
      write(fmt::format("{};{} {}\n", frame(name_of(profile.sites[step.from])),
                        frame(name_of(profile.sites[step.to])), step.time.net()));
    }
    return Folding::transitions;
  }
  for (const SiteProfile& site : profile.sites) {
    if (site.hits == 0) continue;
    write(fmt::format("{}{} {}\n", site.code != nullptr ? frame(site.code->name) + ";" : "",
                      frame(name_of(site)), site.hits));
  }
  return Folding::hits;
}

}  // namespace jitprobe::trace
