#include "trace/import/edge_order.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trace/import/nesting.h"

namespace jitprobe::trace::backlog {
namespace {

/// An entry's place, before any has moved.
using Place = uint32_t;
constexpr Place kNoPlace = UINT32_MAX;

/// Events nest on a track, or under an async id.
using Nest = std::pair<bool, uint64_t>;

Nest nest_of(const Record& record) {
  return record.kind == Kind::async ? Nest{true, record.value} : Nest{false, record.track};
}

bool is_edge(const Record& record, Phase phase) {
  return (record.kind == Kind::plain || record.kind == Kind::async) &&
         static_cast<Phase>(record.phase) == phase;
}

void for_each_time(std::span<const Entry> entries, const auto& visit) {
  for (Place first = 0, last = 0; first < entries.size(); first = last) {
    while (last < entries.size() && entries[last].time == entries[first].time) ++last;
    visit(first, last);
  }
}

class Pairing {
 public:
  Pairing(std::span<const Entry> entries, const Records& records, uint32_t no_name)
      : entries_(entries), records_(records), no_name_(no_name) {}

  /// For each place, that of the other edge of its slice. Empty if there are no edges.
  std::vector<Place> partners() && {
    std::vector<Place> early_ends;
    for_each_time(entries_, [&](Place first, Place last) {
      for (Place place = first; place < last; ++place) {
        if (is_edge(at(place), Phase::begin)) {
          partners_.resize(entries_.size(), kNoPlace);
          stack_of(at(place)).push_back(place);
        } else if (is_edge(at(place), Phase::end) && !end(place) && at(place).name != no_name_) {
          early_ends.push_back(place);
        }
      }
      // One that took no time may stand before its own begin.
      for (const Place place : early_ends) end(place);
      early_ends.clear();
    });
    return std::move(partners_);
  }

 private:
  const Record& at(Place place) const { return records_[entries_[place].record]; }

  std::vector<Place>& stack_of(const Record& record) {
    if (record.kind == Kind::async) return async_stacks_[record.value];
    if (record.track >= track_stacks_.size()) track_stacks_.resize(size_t{record.track} + 1);
    return track_stacks_[record.track];
  }

  bool end(Place place) {
    const Record& record = at(place);
    std::optional<Place> begin = take_from_stack(record);
    if (const auto aside = set_aside_.find({nest_of(record), record.name});
        !begin && aside != set_aside_.end() && !aside->second.empty()) {
      begin = aside->second.back();
      aside->second.pop_back();
    }
    if (begin) std::tie(partners_[*begin], partners_[place]) = std::pair(place, *begin);
    return begin.has_value();
  }

  /// Those above the begin are left for ends that name them.
  std::optional<Place> take_from_stack(const Record& end) {
    std::vector<Place>& stack = stack_of(end);
    std::optional<Place> begin;
    for (size_t above = 0; !begin && above < std::min(stack.size(), kMaxSearch); ++above) {
      const size_t depth = stack.size() - 1 - above;
      const uint32_t name = at(stack[depth]).name;
      if (name != end.name && name != no_name_ && end.name != no_name_) continue;
      begin = stack[depth];
      for (const Place other : std::span(stack).last(above)) {
        set_aside_[{nest_of(end), at(other).name}].push_back(other);
      }
      stack.resize(depth);
    }
    if (stack.empty() && end.kind == Kind::async) async_stacks_.erase(end.value);
    return begin;
  }

  std::span<const Entry> entries_;
  const Records& records_;
  uint32_t no_name_;
  std::vector<Place> partners_;
  std::vector<std::vector<Place>> track_stacks_;
  std::unordered_map<uint64_t, std::vector<Place>> async_stacks_;
  std::map<std::pair<Nest, uint32_t>, std::vector<Place>> set_aside_;
};

class Ordering {
 public:
  Ordering(std::span<Entry> entries, Records& records, std::vector<Place> partners)
      : entries_(entries), records_(records), partners_(std::move(partners)) {}

  void run() {
    for (Place place = 0; place < partners_.size(); ++place) note_partner(place);
    for_each_time(entries_, [&](Place first, Place last) {
      if (last - first > 1) order(first, last);
    });
  }

 private:
  /// An edge of a slice that lasts beyond this time, or has come from before it.
  struct Edge {
    Nest nest;
    bool begins;
    uint64_t rank;
    Place place;

    auto operator<=>(const Edge&) const = default;
  };

  /// An entry goes in front of the one at `place`, or behind it if `rank` is positive.
  struct Target {
    Place place;
    int64_t rank;
    uint32_t record;

    auto operator<=>(const Target&) const = default;
  };

  Record& at(Place place) { return records_[entries_[place].record]; }
  Place partner_of(Place place) const { return partners_.empty() ? kNoPlace : partners_[place]; }

  uint64_t duration_from(Place begin) const {
    const Place end = partner_of(begin);
    return end == kNoPlace ? kUnpaired : entries_[end].time - entries_[begin].time;
  }

  void note_partner(Place place) {
    Record& record = at(place);
    if (record.kind != Kind::plain || partners_[place] == kNoPlace) return;
    record.value =
        is_edge(record, Phase::begin) ? duration_from(place) : entries_[partners_[place]].record;
  }

  void order(Place first, Place last) {
    edges_.clear();
    brief_.clear();
    targets_.clear();
    for (Place place = first; place < last; ++place) {
      const Record& record = at(place);
      targets_.push_back({place, 0, entries_[place].record});
      if (is_edge(record, Phase::end)) {
        const Place begin = partner_of(place);
        if (begin < first) edges_.push_back({nest_of(record), false, ~uint64_t{begin}, place});
      } else if (record.kind == Kind::complete || is_edge(record, Phase::begin)) {
        const bool is_complete = record.kind == Kind::complete;
        const uint64_t duration = is_complete ? record.value : duration_from(place);
        if (duration != 0 || !is_complete) {
          (duration != 0 ? edges_ : brief_).push_back({nest_of(record), true, ~duration, place});
        }
      }
    }
    std::ranges::sort(edges_);
    for (size_t i = edges_.size(); i-- > 1;) {
      Edge& earlier = edges_[i - 1];
      if (earlier.nest != edges_[i].nest || earlier.place < edges_[i].place) continue;
      Target& target = targets_[earlier.place - first];
      target.place = earlier.place = edges_[i].place;
      target.rank = static_cast<int64_t>(i) - static_cast<int64_t>(edges_.size());
    }
    end_brief_slices(first);
    if (std::ranges::is_sorted(targets_)) return;
    std::ranges::sort(targets_);
    for (Place place = first; const Target& target : targets_) {
      entries_[place++].record = target.record;
    }
  }

  /// A slice that takes no time ends at once, unless all that stands within it nests there.
  void end_brief_slices(Place first) {
    std::ranges::sort(brief_);
    open_.clear();
    for (const Edge& begin : brief_) {
      const Place end = partner_of(begin.place);
      while (!open_.empty() &&
             (open_.back().first != begin.nest || open_.back().second < begin.place)) {
        open_.pop_back();
      }
      const auto next = std::ranges::upper_bound(
          edges_, std::pair(begin.nest, begin.place), {},
          [](const Edge& edge) { return std::pair(edge.nest, edge.place); });
      const bool holds_edge = next != edges_.end() && next->nest == begin.nest && next->place < end;
      if (end < begin.place || holds_edge || (!open_.empty() && open_.back().second < end)) {
        targets_[end - first].place = begin.place;
        targets_[end - first].rank = 1;
      } else {
        open_.emplace_back(begin.nest, end);
      }
    }
  }

  std::span<Entry> entries_;
  Records& records_;
  std::vector<Place> partners_;
  // Of one time.
  std::vector<Edge> edges_;
  std::vector<Edge> brief_;
  std::vector<Target> targets_;
  std::vector<std::pair<Nest, Place>> open_;
};

}  // namespace

void order_edges(std::span<Entry> entries, Records& records, uint32_t no_name) {
  Ordering(entries, records, Pairing(entries, records, no_name).partners()).run();
}

}  // namespace jitprobe::trace::backlog
