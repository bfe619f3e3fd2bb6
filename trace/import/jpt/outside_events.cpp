#include "trace/import/jpt/outside_events.h"

#include <algorithm>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {
namespace {

using format::SwitchKind;
using format::SwitchRecord;

/// Low enough that no difference of times overflows.
constexpr uint64_t kMaxTime = uint64_t{1} << 61;

int64_t time_of(uint64_t monotonic_ns) {
  return static_cast<int64_t>(std::min(monotonic_ns, kMaxTime));
}

/// The kernel does not tell an ordinary user what kind of sleep it is.
std::string_view state_after(SwitchKind kind) {
  if (kind == SwitchKind::preempted) return "R+";
  return kind == SwitchKind::exited ? "X" : "S";
}

}  // namespace

void OutsideEvents::add_switches(Piece piece, size_t stride) {
  in_use_ = true;
  stride_ = stride;
  pieces_.push_back(std::move(piece));
}

void OutsideEvents::add_samples(Piece piece, uint16_t count) {
  in_use_ = true;
  samples_.add(std::move(piece), count);
}

bool OutsideEvents::has_switch() {
  for (; rest_.size() < stride_; pieces_.pop_front()) {
    if (pieces_.empty()) return false;
    current_ = shelf_.take(pieces_.front());
    rest_ = current_.view;
    if (!pieces_.front().is_cut && rest_.size() % stride_ != 0) ++health_[Stat::damaged_chunks];
  }
  return true;
}

SwitchRecord OutsideEvents::next_switch() const {
  return load<SwitchRecord>(rest_.first(stride_).last(sizeof(SwitchRecord)));
}

int64_t OutsideEvents::switch_time() {
  return has_switch() ? time_of(next_switch().monotonic_ns) : INT64_MAX;
}

int64_t OutsideEvents::sample_time() {
  const blocks::StoredSample* sample = samples_.next();
  return sample != nullptr ? time_of(sample->monotonic_ns) : INT64_MAX;
}

void OutsideEvents::deliver(std::span<Hit> hits) {
  // Switches go out up to the time of a chunk or a thread, and a damaged one may state any.
  for (auto hit = hits.begin(); hit != hits.end() && hit->time < now_; ++hit) {
    hit->time = now_;
    ++health_[Stat::clamped_times];
  }
  while (!hits.empty()) {
    deliver_until(hits.front().time);
    const int64_t limit = std::min(switch_time(), sample_time());
    const auto later = std::partition_point(hits.begin() + 1, hits.end(),
                                            [&](auto& hit) { return hit.time < limit; });
    sink_.on_hits(std::span(hits.begin(), later));
    now_ = std::max(now_, later[-1].time);
    hits = {later, hits.end()};
  }
}

void OutsideEvents::deliver_until(int64_t time) {
  for (int64_t next = 0;
       (next = std::min(switch_time(), sample_time())) <= time && next != INT64_MAX;) {
    if (next < now_) ++health_[Stat::clamped_times];
    now_ = std::max(now_, next);
    if (next == switch_time()) {
      announce(next_switch());
      rest_ = rest_.subspan(stride_);
    } else {
      samples_.deliver(now_);
    }
  }
}

void OutsideEvents::announce(const SwitchRecord& record) {
  if (record.kind < SwitchKind::in || record.kind > SwitchKind::exited) {
    ++health_[Stat::damaged_events];
    return;
  }
  Catalog::Task& task = catalog_.task_of(record);
  if (record.kind == SwitchKind::created) {
    sink_.on_wakeup({.time = now_, .cpu = record.cpu, .thread = task.thread});
  } else if (record.kind == SwitchKind::in) {
    task.cpu = record.cpu;
    sink_.on_switch({.time = now_, .cpu = record.cpu, .in = task.thread});
  } else {
    task.cpu.reset();
    sink_.on_switch({.time = now_,
                     .cpu = record.cpu,
                     .out = task.thread,
                     .out_state = state_after(record.kind)});
    if (record.kind == SwitchKind::exited) catalog_.end_task(record);
  }
}

void OutsideEvents::hand_over(const Catalog::Succession& succession) {
  sink_.on_switch({.time = now_,
                   .cpu = succession.cpu,
                   .out = succession.from,
                   .in = succession.to,
                   .out_state = state_after(SwitchKind::exited)});
}

}  // namespace jitprobe::trace::jpt
