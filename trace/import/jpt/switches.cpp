#include "trace/import/jpt/switches.h"

#include <algorithm>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {
namespace {

using format::SwitchKind;
using format::SwitchRecord;

/// Low enough that no difference of times overflows.
constexpr uint64_t kMaxTime = uint64_t{1} << 61;

int64_t time_of(std::span<const std::byte> record) {
  return static_cast<int64_t>(std::min(load<uint64_t>(record), kMaxTime));
}

/// The kernel does not tell an ordinary user what kind of sleep it is.
std::string_view state_after(SwitchKind kind) {
  if (kind == SwitchKind::preempted) return "R+";
  return kind == SwitchKind::exited ? "X" : "S";
}

}  // namespace

void SwitchQueue::add(ChunkPtr chunk) {
  in_use_ = true;
  const std::span<const std::byte> content = chunk->content();
  const size_t count = content.size() / sizeof(SwitchRecord);
  // In a ring, the chunk may have held events before.
  health_[Stat::overwritten_events] += format::events_ever(chunk->header.fill);
  if (!chunk->is_cut() && content.size() % sizeof(SwitchRecord) != 0) {
    ++health_[Stat::damaged_chunks];
  }
  last_was_full_ = count == format::kSwitchesPerChunk;
  if (count == 0) return;
  records_added_ += count;
  last_added_ = time_of(content.subspan((count - 1) * sizeof(SwitchRecord)));
  chunks_.push_back(std::move(chunk));
}

void SwitchQueue::fetch_from(Source source) {
  in_use_ = true;
  source_ = std::move(source);
}

bool SwitchQueue::has_next() {
  if (rest_.size() >= sizeof(SwitchRecord)) return true;
  while (chunks_.empty()) {
    ChunkPtr chunk = source_ ? source_() : nullptr;
    if (!chunk) return false;
    add(std::move(chunk));
  }
  current_ = std::move(chunks_.front());
  chunks_.pop_front();
  rest_ = current_->content();
  return true;
}

int64_t SwitchQueue::next_time() const { return time_of(rest_); }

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
    announce(load<SwitchRecord>(rest_));
    rest_ = rest_.subspan(sizeof(SwitchRecord));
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
