#include "trace/import/edge_order.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trace/model/tracks.h"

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

class Pairing {
 public:
  Pairing(std::span<const Entry> entries, const Records& records, uint32_t no_name)
      : entries_(entries), records_(records), no_name_(no_name) {}

  /// For each place, that of the other edge of its slice. Empty if there are no edges.
  std::vector<Place> partners() && {
    std::vector<Place> strays;
    for (Place place = 0; place < entries_.size(); ++place) {
      if (is_edge(at(place), Phase::begin)) {
        partners_.resize(entries_.size(), kNoPlace);
        open_in(at(place)).all.push_back(place);
      } else if (is_edge(at(place), Phase::end) && !end(place) && at(place).name != no_name_) {
        strays.push_back(place);
      }
    }
    if (!partners_.empty()) pair_with_later_begins(strays);
    return std::move(partners_);
  }

 private:
  /// The begins of one nest. One that has found its end stays until it is on top.
  struct Open {
    std::vector<Place> all;
    size_t named = 0;  ///< so many are in `by_name_` too. Most never need to be
  };

  const Record& at(Place place) const { return records_[entries_[place].record]; }

  void pair(Place begin, Place end) {
    partners_[begin] = end;
    partners_[end] = begin;
  }

  Open& open_in(const Record& record) {
    if (record.kind == Kind::async) return under_ids_[record.value];
    if (record.track >= on_tracks_.size()) on_tracks_.resize(size_t{record.track} + 1);
    return on_tracks_[record.track];
  }

  std::optional<Place> latest_of(std::vector<Place>& begins) const {
    while (!begins.empty() && partners_[begins.back()] != kNoPlace) begins.pop_back();
    return begins.empty() ? std::nullopt : std::optional(begins.back());
  }

  bool end(Place place) {
    const Record& record = at(place);
    Open& open = open_in(record);
    std::optional<Place> begin = latest_of(open.all);
    open.named = std::min(open.named, open.all.size());
    if (begin && record.name != no_name_ && at(*begin).name != record.name) {
      for (; open.named < open.all.size(); ++open.named) {
        by_name_[{nest_of(record), at(open.all[open.named]).name}].push_back(open.all[open.named]);
      }
      begin = std::max(latest_of(by_name_[{nest_of(record), record.name}]),
                       latest_of(by_name_[{nest_of(record), no_name_}]));
    }
    if (begin) pair(*begin, place);
    const bool is_empty = !latest_of(open.all);
    open.named = std::min(open.named, open.all.size());
    if (is_empty && record.kind == Kind::async) under_ids_.erase(record.value);
    return begin.has_value();
  }

  /// The end of a slice that took no time may stand before its begin.
  void pair_with_later_begins(std::span<const Place> strays) {
    const auto key_of = [&](Place place) {
      return std::tuple(entries_[place].time, nest_of(at(place)), at(place).name);
    };
    std::multimap<decltype(key_of(0)), Place> ends;
    for (const Place end : strays) ends.emplace(key_of(end), end);
    for (Place place = 0; place < entries_.size() && !ends.empty(); ++place) {
      if (partners_[place] != kNoPlace || !is_edge(at(place), Phase::begin)) continue;
      if (const auto end = ends.extract(key_of(place))) pair(place, end.mapped());
    }
  }

  std::span<const Entry> entries_;
  const Records& records_;
  uint32_t no_name_;
  std::vector<Place> partners_;
  std::vector<Open> on_tracks_;
  std::unordered_map<uint64_t, Open> under_ids_;
  std::map<std::pair<Nest, uint32_t>, std::vector<Place>> by_name_;
};

class Ordering {
 public:
  Ordering(std::span<Entry> entries, Records& records, std::vector<Place> partners)
      : entries_(entries), records_(records), partners_(std::move(partners)) {}

  void run() {
    for (Place place = 0; place < partners_.size(); ++place) note_partner(place);
    for (Place first = 0, last = 0; first < entries_.size(); first = last) {
      while (last < entries_.size() && entries_[last].time == entries_[first].time) ++last;
      if (last - first > 1) order(first, last);
    }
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
