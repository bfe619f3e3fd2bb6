#include "trace/import/perfetto/clocks.h"

#include <algorithm>

#include "trace/import/perfetto/fields.h"

namespace jitprobe::trace::perfetto {
namespace {

constexpr uint32_t kClock = 1, kPrimary = 2;
constexpr uint32_t kId = 1, kValue = 2, kIsIncremental = 3, kUnit = 4;
constexpr uint32_t kFirstPrivate = 64, kLastPrivate = 127;
constexpr size_t kMaxClocksInSnapshot = 16;
constexpr int kMaxHops = 8;

}  // namespace

Clocks::Id Clocks::id_of(uint32_t sequence, uint32_t clock) {
  return clock >= kFirstPrivate && clock <= kLastPrivate ? (Id{sequence} << 32) | clock : clock;
}

auto Clocks::read_snapshot(uint32_t sequence, std::string_view snapshot)
    -> std::vector<std::pair<Id, Scale>> {
  std::vector<std::pair<Id, Scale>> clocks;
  for_each_field(snapshot, [&](const Field& field) {
    if (field.tag != kClock || clocks.size() == kMaxClocksInSnapshot) return;
    clocks.emplace_back(id_of(sequence, static_cast<uint32_t>(number_of(field.bytes, kId))),
                        Scale{.unit = std::max<uint64_t>(number_of(field.bytes, kUnit), 1),
                              .is_incremental = number_of(field.bytes, kIsIncremental) != 0,
                              .value = number_of(field.bytes, kValue)});
  });
  return clocks;
}

void Clocks::add_snapshot(uint32_t sequence, std::string_view snapshot) {
  if (const uint64_t primary = number_of(snapshot, kPrimary); primary != 0) target_ = primary;
  const auto clocks = read_snapshot(sequence, snapshot);
  for (const auto& [from, one] : clocks) {
    for (const auto& [to, other] : clocks) {
      if (from != to)
        readings_[from][to].emplace_back(one.value * one.unit, other.value * other.unit);
    }
  }
}

void Clocks::settle(TraceInfo& info) {
  if (readings_.empty()) return;
  if (!readings_.contains(target_)) {
    target_ = readings_.contains(kMonotonic) ? kMonotonic : readings_.begin()->first;
  }
  for (auto& [from, others] : readings_) {
    for (auto& [to, readings] : others) std::ranges::sort(readings);
  }
  std::vector<Id> reached = {target_};
  for (int hops = 0; hops < kMaxHops; ++hops) {
    for (const Id near : std::exchange(reached, {})) {
      for (const auto& [far, readings] : readings_[near]) {
        if (far != target_ && towards_target_.emplace(far, near).second) reached.push_back(far);
      }
    }
  }

  if (target_ == kRealtime) info.clock = Clock::realtime;
  if (target_ == kMonotonic) info.clock = Clock::monotonic;
  if (target_ == kBoottime) info.clock = Clock::boottime;
  const auto& others = readings_[kMonotonic];
  const auto offset_of = [&](Id clock) {
    const auto& [monotonic, other] = others.at(clock).front();
    return static_cast<int64_t>(other - monotonic);
  };
  if (others.contains(kRealtime) && others.contains(kBoottime)) {
    info.realtime_offset = offset_of(kRealtime);
    info.boottime_offset = offset_of(kBoottime);
  }
}

void Clocks::restart(uint32_t sequence, std::string_view snapshot) {
  for (const auto& [id, scale] : read_snapshot(sequence, snapshot)) scales_[id] = scale;
}

std::optional<int64_t> Clocks::time_of(uint32_t sequence, uint32_t clock, uint64_t timestamp) {
  Id id = id_of(sequence, clock);
  if (clock == kUnstated) id = readings_.contains(kBoottime) ? kBoottime : target_;
  uint64_t time = timestamp;
  if (const auto known = scales_.find(id); known != scales_.end()) {
    Scale& scale = known->second;
    time = (scale.is_incremental ? scale.value += timestamp : timestamp) * scale.unit;
  }
  while (id != target_ && (!readings_.empty() || clock >= kFirstPrivate)) {
    const auto hop = towards_target_.find(id);
    if (hop == towards_target_.end()) return std::nullopt;
    const Readings& readings = readings_[id][hop->second];
    auto latest = std::ranges::upper_bound(readings, time, {}, &Readings::value_type::first);
    if (latest != readings.begin()) --latest;
    time += latest->second - latest->first;
    id = hop->second;
  }
  if (time > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(time);
}

}  // namespace jitprobe::trace::perfetto
