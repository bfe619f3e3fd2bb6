#include "trace/import/nesting.h"

#include <algorithm>

namespace jitprobe::trace {
namespace {

/// An end looks no further for its begin, so that stray ends cost little.
constexpr size_t kMaxSearch = 256;
/// A slice looks for its parent in the latest so many lanes.
constexpr size_t kMaxLanesSearched = 64;

uint64_t hash_of(std::string_view name) {
  return name.empty() ? 0 : std::hash<std::string_view>()(name) | 1;
}

}  // namespace

Nesting::Row& Nesting::row_of(const Track& track) {
  if (track.index >= rows_.size()) rows_.resize(size_t{track.index} + 1);
  return rows_[track.index];
}

void Nesting::advance(int64_t time) {
  if (std::exchange(now_, time) != time && !placed_flows_.empty()) join_flows();
  if (!postponed_.empty() && std::get<0>(postponed_.back()) < time) {
    for (const Ending& ending : std::exchange(postponed_, {})) endings_.push(ending);
  }
  while (!endings_.empty() && std::get<0>(endings_.top()) <= time) {
    const auto [end, complement, track, depth] = endings_.top();
    endings_.pop();
    const std::vector<Open>& stack = rows_[track].stack;
    if (depth >= stack.size() || stack[depth].serial != ~complement) continue;
    if (end == time && depth + 1 < stack.size()) {
      postponed_.emplace_back(end, complement, track, depth);
      continue;
    }
    close_down_to(depth, {.time = end, .phase = Phase::end, .track = &roster_.track_at(track)});
  }
}

void Nesting::add(TrackEvent event) {
  if (event.phase == Phase::end) return end(event, hash_of(event.name));
  if (event.phase == Phase::instant && !row_of(*event.track).busy_lanes.empty()) {
    if (const Track* holder = holder_of(*event.track, event.time)) event.track = holder;
  }
  begin(event, {.end = kOpenEnded, .limit = kOpenEnded, .tag = hash_of(event.name)});
}

void Nesting::add_paired(TrackEvent event, uint32_t pair, int64_t duration) {
  const uint64_t tag = uint64_t{pair} + 1;
  if (event.phase == Phase::end) {
    if (const auto lane = lanes_of_pairs_.extract(pair)) event.track = lane.mapped();
    return end(event, tag);
  }
  const int64_t limit = duration < 0 ? kOpenEnded : event.time + duration;
  if (const Track* lane = place(event.track, limit); lane != event.track) {
    event.track = lanes_of_pairs_[pair] = lane;
  }
  begin(event, {.end = kOpenEnded, .limit = limit, .tag = tag});
}

void Nesting::add_complete(TrackEvent event, int64_t duration) {
  const int64_t end = duration < 0 ? kOpenEnded : event.time + duration;
  event.track = place(event.track, end);
  event.phase = Phase::begin;
  begin(event, {.end = end, .limit = end, .tag = UINT64_MAX});
}

const Track* Nesting::holder_of(const Track& track, int64_t end) {
  const Track* holder = nullptr;
  uint64_t latest = 0;
  const auto consider = [&](const Track& lane) {
    const std::vector<Open>& stack = row_of(lane).stack;
    if (stack.empty() || stack.back().limit < end || stack.back().serial < latest) return;
    holder = &lane;
    latest = stack.back().serial;
  };
  consider(track);
  const auto& lanes = row_of(track).busy_lanes;
  auto lane = lanes.rbegin();
  for (size_t left = std::min(lanes.size(), kMaxLanesSearched); left > 0; --left) {
    consider(*(lane++)->second);
  }
  return holder;
}

const Track* Nesting::place(const Track* track, int64_t end) {
  if (end == kOpenEnded) return track;
  if (const Track* holder = holder_of(*track, end)) return holder;
  if (row_of(*track).stack.empty()) return track;
  const Track* lane = &take_lane(*track);
  row_of(*track).busy_lanes[next_serial_] = lane;
  return lane;
}

const Track& Nesting::take_lane(const Track& track) {
  Row& row = row_of(track);
  if (!row.free_lanes.empty()) {
    return roster_.track_at(row.free_lanes.extract(row.free_lanes.begin()).value());
  }
  const Track& lane = roster_.track({
      .process = track.process,
      .thread = track.thread,
      .cpu = track.cpu,
      .name = track.name.empty() ? "overlapping" : std::string_view(track.name),
      .id = track.index,
      .lane = ++row.lanes,
  });
  row_of(lane).lane_of = &track;
  return lane;
}

void Nesting::add_async(TrackEvent event, uint64_t id) {
  auto lane = async_lanes_.find(id);
  if (lane == async_lanes_.end()) {
    if (event.phase == Phase::end) return skip_end();
    const bool is_free = row_of(*event.track).stack.empty();
    if (is_free && event.phase == Phase::instant) return add(event);
    lane = async_lanes_.emplace(id, is_free ? event.track : &take_lane(*event.track)).first;
  }
  event.track = lane->second;
  add(event);
  if (const Row& row = row_of(*event.track); row.stack.empty()) {
    if (row.lane_of != nullptr) row_of(*row.lane_of).free_lanes.insert(event.track->index);
    async_lanes_.erase(lane);
  }
}

void Nesting::begin(const TrackEvent& event, Open open) {
  Row& row = row_of(*event.track);
  last_slice_ = open.serial = next_serial_++;
  std::vector<uint64_t>& arriving =
      (row.lane_of != nullptr ? row_of(*row.lane_of) : row).arriving_flows;
  for (const uint64_t source : arriving) link(source, open.serial);
  arriving.clear();
  if (event.phase == Phase::begin) {
    if (open.end != kOpenEnded) {
      endings_.emplace(open.end, ~open.serial, event.track->index, row.stack.size());
    }
    if (!row.stack.empty()) open.limit = std::min(open.limit, row.stack.back().limit);
    row.stack.push_back(open);
  }
  emit(event, given_flows_.at_begin, open.serial);
}

void Nesting::end(const TrackEvent& event, uint64_t tag) {
  const std::vector<Open>& stack = row_of(*event.track).stack;
  for (size_t above = 0; above < std::min(stack.size(), kMaxSearch); ++above) {
    const size_t depth = stack.size() - 1 - above;
    const Open& open = stack[depth];
    if (open.end == kOpenEnded && (tag == 0 || open.tag == 0 || open.tag == tag)) {
      last_slice_ = open.serial;
      close_down_to(depth, event);
      while (!stack.empty() && stack.back().end <= event.time) {
        close_down_to(stack.size() - 1,
                      {.time = event.time, .phase = Phase::end, .track = event.track});
      }
      return;
    }
  }
  skip_end();
}

void Nesting::skip_end() {
  last_slice_.reset();
  health_.skip("ends_without_begin");
}

void Nesting::close_down_to(size_t depth, const TrackEvent& event) {
  Row& row = row_of(*event.track);
  for (; row.stack.size() > depth + 1; row.stack.pop_back()) {
    if (row.stack.back().end > event.time) health_.skip("slice_ends_after_parent");
    emit({.time = event.time, .phase = Phase::end, .track = event.track}, given_flows_.at_end,
         row.stack.back().serial);
  }
  const uint64_t serial = row.stack.back().serial;
  emit(event, given_flows_.at_end, serial);
  row.stack.pop_back();
  if (depth == 0 && row.lane_of != nullptr) {
    row_of(*row.lane_of).busy_lanes.erase(serial);
    row_of(*row.lane_of).free_lanes.insert(event.track->index);
  }
}

void Nesting::emit(TrackEvent event, std::multimap<uint64_t, Flow>& flows, uint64_t serial) {
  if (const auto [first, last] = flows.equal_range(serial); first != last) {
    flows_.assign(event.flows.begin(), event.flows.end());
    for (auto flow = first; flow != last; ++flow) flows_.push_back(flow->second);
    event.flows = flows_;
    flows.erase(first, last);
  }
  sink_.on_track_event(event);
}

void Nesting::add_flow(const Track& track, FlowPoint point, uint64_t id, uint32_t number) {
  if (point != FlowPoint::end_at_next) {
    PlacedFlow& flow = placed_flows_.emplace_back(PlacedFlow{number, std::nullopt, point, id});
    if (const Track* holder = holder_of(track, INT64_MIN)) {
      flow.slice = row_of(*holder).stack.back().serial;
    }
    return;
  }
  join_flows();
  const auto source = flow_sources_.find(id);
  if (source == flow_sources_.end()) return health_.skip("flows_without_start");
  row_of(track).arriving_flows.push_back(source->second);
}

void Nesting::bind_flow(FlowPoint point, uint64_t id, uint32_t number) {
  placed_flows_.push_back({number, last_slice_, point, id});
}

void Nesting::join_flows() {
  std::ranges::stable_sort(placed_flows_, {}, &PlacedFlow::number);
  for (const PlacedFlow& flow : placed_flows_) join_flow(flow.slice, flow.point, flow.id);
  placed_flows_.clear();
}

// After an end the source stays, as one start may have several.
void Nesting::join_flow(std::optional<uint64_t> slice, FlowPoint point, uint64_t id) {
  if (!slice) {
    if (point == FlowPoint::start) flow_sources_.erase(id);
    return health_.skip("flows_without_slice");
  }
  if (point != FlowPoint::start) {
    const auto source = flow_sources_.find(id);
    source != flow_sources_.end() ? link(source->second, *slice)
                                  : health_.skip("flows_without_start");
  }
  if (point != FlowPoint::end) flow_sources_[id] = *slice;
}

void Nesting::finish() {
  advance(INT64_MAX);
  for (const Row& row : rows_) health_.skip("flows_without_slice", row.arriving_flows.size());
  health_.skip("flows_into_unfinished_slices", given_flows_.at_end.size());
}

void Nesting::link(uint64_t from, uint64_t to) {
  if (from == to) return health_.skip("flows_within_one_slice");
  const uint64_t id = next_link_++;
  found_flows_.at_begin.emplace(from, Flow{id, false});
  // A sink must meet a flow's source first.
  (to > from ? found_flows_.at_begin : found_flows_.at_end).emplace(to, Flow{id, true});
}

}  // namespace jitprobe::trace
