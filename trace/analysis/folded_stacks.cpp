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

/// A node has a `parent`, and its frame's index in `name`.
void fold(const auto& nodes, auto name, const std::vector<std::string>& frames, auto width_of,
          const std::function<void(std::string_view)>& write) {
  std::vector<uint32_t> names;
  for (uint32_t leaf = 0; leaf < nodes.size(); ++leaf) {
    if (width_of(leaf) == 0) continue;
    names.clear();
    for (uint32_t at = leaf; at != kNoRow; at = nodes[at].parent) names.push_back(nodes[at].*name);
    std::string line;
    for (size_t i = names.size(); i-- > 0;) line.append(frames[names[i]]).append(i > 0 ? ";" : " ");
    write(fmt::format("{}{}\n", line, width_of(leaf)));
  }
}

std::vector<std::string> frames_of(const auto& all) {
  std::vector<std::string> frames;
  frames.reserve(all.size());
  for (const auto& each : all) frames.push_back(frame(each.name));
  return frames;
}

}  // namespace

Folding fold_stacks(const ProfileData& profile,
                    const std::function<void(std::string_view)>& write) {
  if (const HotFunctions& sampled = profile.functions; sampled.samples() > 0 || profile.scope) {
    static_assert(CallTree::kRoot == kNoRow);
    fold(
        sampled.stacks().nodes(), &CallTree::Node::frame, frames_of(sampled.functions()),
        [&](uint32_t stack) { return sampled.self_time_of(stack); }, write);
    return Folding::samples;
  }
  if (const SliceTimes& slices = profile.slices; !slices.nodes().empty()) {
    fold(
        slices.nodes(), &StackNode::name, frames_of(slices.by_name()),
        [&](uint32_t node) { return slices.width_of(slices.nodes()[node]); }, write);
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
