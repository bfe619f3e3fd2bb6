#include "probes/counts.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>

namespace jitprobe {
namespace {

/// Sorts the pairs, and adds up those with the same first.
template <typename Key>
void add_up(std::vector<std::pair<Key, uint64_t>>& pairs) {
  std::ranges::sort(pairs);
  size_t kept = 0;
  for (const auto& pair : pairs) {
    if (kept > 0 && pairs[kept - 1].first == pair.first) {
      pairs[kept - 1].second += pair.second;
    } else {
      pairs[kept++] = pair;
    }
  }
  pairs.resize(kept);
}

}  // namespace

/// Goes down the tree of forks, and knows at each the turns that were going on.
class Counts::Walk {
 public:
  Walk(Counts& counts, const Lineage& lineage, const Announce& announce)
      : counts_(counts), announce_(announce) {
    for (const auto& [number, node] : lineage.processes()) {
      if (number == 0) continue;  // the root of the walk
      const bool has_parent = lineage.processes().contains(node.identity.parent);
      forks_[has_parent ? node.identity.parent : 0].emplace_back(node.identity.first_id, number);
    }
    for (auto& [parent, forks] : forks_) std::ranges::sort(forks);
  }

  uint64_t run() {
    std::vector<Visit> path = {{.forks = forks_[0]}};
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.forks.empty()) {
        for (; undo_.size() > visit.undo_size; undo_.pop_back()) {
          *undo_.back().first = undo_.back().second;
        }
        path.pop_back();
        continue;
      }
      const auto [first_id, process] = visit.forks.front();
      visit.forks = visit.forks.subspan(1);
      for (; !visit.turns.empty() && visit.turns[0].id < first_id;
           visit.turns = visit.turns.subspan(1)) {
        const Turn*& going_on = inherited_[visit.turns[0].counter];
        undo_.emplace_back(&going_on, std::exchange(going_on, visit.turns.data()));
      }
      OfProcess& own = counts_.of_[process];
      share_out(process, own);
      path.push_back({forks_[process], own.turns, undo_.size()});
    }
    return undefined_;
  }

 private:
  using Fork = std::pair<uint32_t, uint32_t>;  // `first_id` and process

  struct Visit {
    std::span<const Fork> forks;
    std::span<const Turn> turns;
    size_t undo_size = 0;
  };

  void share_out(uint32_t process, OfProcess& own) {
    add_up(own.totals);
    auto shares = std::move(own.shares);
    for (const Turn& turn : std::views::reverse(own.turns)) {
      const auto total = std::ranges::lower_bound(own.totals, std::pair(turn.counter, uint64_t{0}));
      uint64_t hits = 0;
      if (total != own.totals.end() && total->first == turn.counter) {
        hits = total->second - std::min(total->second, turn.counted_before);
        total->second -= hits;
      }
      if (turn.site != 0) shares.emplace_back(turn.site, hits);
    }
    for (const auto& [counter, left] : std::exchange(own.totals, {})) {
      if (left == 0) continue;
      const Turn* turn = inherited_[counter];
      if (turn == nullptr) ++undefined_;
      if (turn != nullptr && turn->site != 0) shares.emplace_back(turn->site, left);
    }
    add_up(shares);
    for (const auto& [site, hits] : shares) announce_(site, process, hits);
  }

  Counts& counts_;
  const Announce& announce_;
  std::unordered_map<uint32_t, std::vector<Fork>> forks_;
  std::unordered_map<uint32_t, const Turn*> inherited_;  ///< by counter
  std::vector<std::pair<const Turn**, const Turn*>> undo_;
  uint64_t undefined_ = 0;
};

uint64_t Counts::share_out(const Lineage& lineage, const Announce& announce) {
  return Walk(*this, lineage, announce).run();
}

}  // namespace jitprobe
