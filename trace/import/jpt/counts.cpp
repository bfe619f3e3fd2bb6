#include "trace/import/jpt/counts.h"

#include <algorithm>
#include <ranges>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {

void Counts::begin_turn(uint32_t process, uint32_t counter, Turn turn) {
  counters_.try_emplace(counters_.end(), {process, counter})->second.turns.push_back(turn);
}

void Counts::add_counters(uint32_t process, uint32_t first_counter,
                          std::span<const std::byte> bytes) {
  for (uint32_t i = 0; i < bytes.size() / sizeof(uint64_t); ++i) {
    const auto hits = load<uint64_t>(bytes.subspan(i * sizeof(uint64_t)));
    if (hits != 0) counters_[{process, first_counter + i}].hits += hits;
  }
}

/// The one that was going on at the fork.
const Counts::Turn* Counts::inherited_turn(uint32_t process, uint32_t counter,
                                           const std::function<Parent(uint32_t)>& parent_of) const {
  for (Parent parent = parent_of(process); parent.process != 0;
       parent = parent_of(parent.process)) {
    const auto theirs = counters_.find({parent.process, counter});
    if (theirs == counters_.end()) continue;
    const std::vector<Turn>& turns = theirs->second.turns;
    const auto later = std::ranges::lower_bound(turns, parent.first_id, {}, &Turn::id);
    if (later != turns.begin()) return &later[-1];
  }
  return nullptr;
}

uint64_t Counts::share_out(
    const std::function<Parent(uint32_t)>& parent_of,
    const std::function<void(const Site&, uint32_t, uint64_t)>& announce) const {
  uint64_t undefined = 0;
  for (const auto& [key, counter] : counters_) {
    const auto [process, number] = key;
    std::map<uint32_t, std::pair<const Site*, uint64_t>> shares;  // by the site's index
    uint64_t left = counter.hits;
    const auto give = [&](const Turn& turn, uint64_t from) {
      const uint64_t hits = left - std::min(left, from);
      left -= hits;
      if (turn.site == nullptr) return;
      auto& [site, share] = shares[turn.site->index];
      site = turn.site;
      share += hits;
    };
    for (const Turn& turn : std::views::reverse(counter.turns)) give(turn, turn.counted_before);
    if (const Turn* first = left > 0 ? inherited_turn(process, number, parent_of) : nullptr) {
      give(*first, 0);
    }
    if (left > 0) ++undefined;
    for (const auto& [index, share] : shares) announce(*share.first, process, share.second);
  }
  return undefined;
}

}  // namespace jitprobe::trace::jpt
