#include "trace/report/own_share.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "trace/report/text.h"

namespace jitprobe::trace::report {

std::vector<std::string> own_share(const ProfileData& profile, const Health& health) {
  constexpr std::array kCauses = {"probes", "unreadable memory", "callbacks",
                                  "waits for the recorder"};
  std::array<double, kCauses.size()> times{};
  int64_t all = 0;
  for (const ThreadClock& thread : profile.threads) {
    add_time(all, time_between(thread.first_time.value_or(thread.last_time), thread.last_time));
    const OwnCost& own = thread.own;
    const std::array parts = {own.probes, own.unreadable_memory,
                              own.callbacks + own.callback_overhead, own.waits};
    for (size_t i = 0; i < parts.size(); ++i) times[i] += ratio(parts[i], 1000);
  }
  if (all == 0) return {};
  if (times[0] + times[2] == 0) {
    return {"Probes' own share of the time: not measured in this trace, and so not taken out"};
  }
  double own = 0;
  std::vector<std::string> parts;
  for (size_t i = 0; i < times.size(); ++i) {
    own += times[i];
    if (times[i] > 0) parts.push_back(fmt::format("{} {}", kCauses[i], time_text(times[i])));
  }
  const auto share = [&](double time) { return share_text(std::min(1.0, ratio(time, all))); };
  std::vector<std::string> lines = {
      fmt::format("Probes' own share of the time: {}, taken out below ({})", share(own),
                  fmt::join(parts, ", "))};

  // They belong to no time and no thread.
  double untraced = 0;
  for (const SiteProfile& site : profile.sites) {
    untraced += ratio(site.site->definition.cost.untraced, 1000) * static_cast<double>(site.hits);
  }
  if (ratio(untraced, all) >= 0.01) {
    lines.push_back(fmt::format(
        "Note: counts and skipped hits took {} more{}, which is still in the times",
        time_text(untraced),
        health[Stat::overwritten_events] > 0 ? " in the whole run" : " (" + share(untraced) + ")"));
  }
  return lines;
}

}  // namespace jitprobe::trace::report
