#include "trace/import/nesting.h"

#include <algorithm>

namespace jitprobe::trace {
namespace {

/// An end looks no further for its begin, so that stray ends cost little.
constexpr size_t kMaxSearch = 256;

size_t hash_of(std::string_view name) {
  return name.empty() ? 0 : std::hash<std::string_view>()(name) | 1;
}

}  // namespace

Nesting::Row& Nesting::row_of(const Track& track) {
  if (track.index >= rows_.size()) rows_.resize(size_t{track.index} + 1);
  return rows_[track.index];
}

void Nesting::advance(int64_t time) {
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

void Nesting::add(const TrackEvent& event) {
  if (event.phase == Phase::end) {
    end(event);
  } else {
    begin(event, kOpenEnded);
  }
}

bool Nesting::fits(const Track& track, int64_t end) {
  const std::vector<Open>& stack = row_of(track).stack;
  return stack.empty() || end <= stack.back().limit;
}

void Nesting::add_complete(TrackEvent event, int64_t duration) {
  const int64_t end = duration < 0 ? kOpenEnded : event.time + duration;
  if (end != kOpenEnded && !fits(*event.track, end)) {
    const Track*& overflow = row_of(*event.track).overflow;
    if (overflow == nullptr || row_of(*overflow).stack.empty() || !fits(*overflow, end)) {
      overflow = &take_lane(*event.track);
    }
    event.track = overflow;
  }
  event.phase = Phase::begin;
  begin(event, end);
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
    if (event.phase == Phase::end) return health_.skip("ends_without_begin");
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

void Nesting::begin(TrackEvent event, int64_t end) {
  Row& row = row_of(*event.track);
  const uint64_t serial = next_serial_++;
  for (const uint64_t source : row.arriving_flows) link(source, serial);
  row.arriving_flows.clear();
  if (event.phase == Phase::begin) {
    if (end != kOpenEnded) endings_.emplace(end, ~serial, event.track->index, row.stack.size());
    const int64_t limit = row.stack.empty() ? end : std::min(end, row.stack.back().limit);
    row.stack.push_back({serial, end, limit, end == kOpenEnded ? hash_of(event.name) : 0});
  }
  emit(event, given_flows_.at_begin, serial);
}

void Nesting::end(const TrackEvent& event) {
  const std::vector<Open>& stack = row_of(*event.track).stack;
  const size_t name = hash_of(event.name);
  for (size_t above = 0; above < std::min(stack.size(), kMaxSearch); ++above) {
    const size_t depth = stack.size() - 1 - above;
    const Open& open = stack[depth];
    if (open.end == kOpenEnded && (name == 0 || open.name_hash == 0 || open.name_hash == name)) {
      close_down_to(depth, event);
      while (!stack.empty() && stack.back().end <= event.time) {
        close_down_to(stack.size() - 1,
                      {.time = event.time, .phase = Phase::end, .track = event.track});
      }
      return;
    }
  }
  health_.skip("ends_without_begin");
}

void Nesting::close_down_to(size_t depth, const TrackEvent& event) {
  Row& row = row_of(*event.track);
  for (; row.stack.size() > depth + 1; row.stack.pop_back()) {
    health_.skip("slice_ends_after_parent");
    emit({.time = event.time, .phase = Phase::end, .track = event.track}, given_flows_.at_end,
         row.stack.back().serial);
  }
  emit(event, given_flows_.at_end, row.stack.back().serial);
  row.stack.pop_back();
  if (depth == 0 && row.lane_of != nullptr) {
    row_of(*row.lane_of).free_lanes.insert(event.track->index);
  }
}

void Nesting::emit(TrackEvent event, const std::multimap<uint64_t, Flow>& flows, uint64_t serial) {
  if (auto [flow, last] = flows.equal_range(serial); flow != last) {
    flows_.assign(event.flows.begin(), event.flows.end());
    for (; flow != last; ++flow) flows_.push_back(flow->second);
    event.flows = flows_;
  }
  sink_.on_track_event(event);
}

void Nesting::add_flow(const Track& track, FlowPoint point, uint64_t id) {
  Row& row = row_of(track);
  if (point != FlowPoint::end_at_next && row.stack.empty()) {
    if (point == FlowPoint::start) flow_sources_.erase(id);
    return health_.skip("flows_without_slice");
  }
  if (point == FlowPoint::start) {
    flow_sources_[id] = row.stack.back().serial;
    return;
  }
  const auto source = flow_sources_.find(id);
  if (source == flow_sources_.end()) return health_.skip("flows_without_start");
  if (point == FlowPoint::end_at_next) {
    row.arriving_flows.push_back(source->second);
  } else {
    link(source->second, row.stack.back().serial);
  }
  // After an end the source stays, as one start may have several.
  if (point == FlowPoint::step) source->second = row.stack.back().serial;
}

void Nesting::link(uint64_t from, uint64_t to) {
  if (from == to) return health_.skip("flows_within_one_slice");
  const uint64_t id = next_link_++;
  found_flows_.at_begin.emplace(from, Flow{id, false});
  // A sink must meet a flow's source first.
  (to > from ? found_flows_.at_begin : found_flows_.at_end).emplace(to, Flow{id, true});
}

}  // namespace jitprobe::trace
