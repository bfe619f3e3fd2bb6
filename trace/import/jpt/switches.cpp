#include "trace/import/jpt/switches.h"

#include <algorithm>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {
namespace {

using format::SwitchKind;
using format::SwitchRecord;

/// Low enough that no difference of times overflows.
constexpr uint64_t kMaxTime = uint64_t{1} << 61;

/// The kernel does not tell an ordinary user what kind of sleep it is.
std::string_view state_after(SwitchKind kind) {
  if (kind == SwitchKind::preempted) return "R+";
  return kind == SwitchKind::exited ? "X" : "S";
}

}  // namespace

void SwitchQueue::add(Piece piece, size_t stride) {
  in_use_ = true;
  stride_ = stride;
  pieces_.push_back(std::move(piece));
}

bool SwitchQueue::has_next() {
  for (; rest_.size() < stride_; pieces_.pop_front()) {
    if (pieces_.empty()) return false;
    current_ = shelf_.take(pieces_.front());
    rest_ = current_.view;
    if (!pieces_.front().is_cut && rest_.size() % stride_ != 0) ++health_[Stat::damaged_chunks];
  }
  return true;
}

SwitchRecord SwitchQueue::next() const {
  return load<SwitchRecord>(rest_.first(stride_).last(sizeof(SwitchRecord)));
}

int64_t SwitchQueue::next_time() const {
  return static_cast<int64_t>(std::min(next().monotonic_ns, kMaxTime));
}

void SwitchQueue::deliver(std::span<Hit> hits) {
  // Switches go out up to the time of a chunk or a thread, and a damaged one may state any.
  for (auto hit = hits.begin(); hit != hits.end() && hit->time < now_; ++hit) {
    hit->time = now_;
    ++health_[Stat::clamped_times];
  }
  while (!hits.empty()) {
    deliver_until(hits.front().time);
    const int64_t limit = has_next() ? next_time() : INT64_MAX;
    const auto later = std::partition_point(hits.begin() + 1, hits.end(),
                                            [&](auto& hit) { return hit.time < limit; });
    sink_.on_hits(std::span(hits.begin(), later));
    now_ = std::max(now_, later[-1].time);
    hits = {later, hits.end()};
  }
}

void SwitchQueue::deliver_until(int64_t time) {
  while (has_next() && next_time() <= time) {
    if (next_time() < now_) ++health_[Stat::clamped_times];
    now_ = std::max(now_, next_time());
    announce(next());
    rest_ = rest_.subspan(stride_);
  }
}

void SwitchQueue::announce(const SwitchRecord& record) {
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

void SwitchQueue::hand_over(const Catalog::Succession& succession) {
  sink_.on_switch({.time = now_,
                   .cpu = succession.cpu,
                   .out = succession.from,
                   .in = succession.to,
                   .out_state = state_after(SwitchKind::exited)});
}

}  // namespace jitprobe::trace::jpt
