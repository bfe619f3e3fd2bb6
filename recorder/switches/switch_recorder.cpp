#include "recorder/switches/switch_recorder.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using format::SwitchKind;
using format::SwitchRecord;
using Event = PerfBuffer::Event;

uint64_t time_of(const Event& event) { return event.record.monotonic_ns; }

}  // namespace

SwitchRecorder::SwitchRecorder() {
  const long cpus = sysconf(_SC_NPROCESSORS_CONF);
  for (int cpu = 0; cpu < cpus; ++cpu) buffers_.emplace_back(cpu);
}

void SwitchRecorder::drain(const Outlet& outlet) {
  // Another CPU may have read the clock for a record that it has not yet written.
  const uint64_t horizon = outlet.is_last ? UINT64_MAX : monotonic_ns() - kSettlingNs;
  bool has_news = false;
  for (PerfBuffer& buffer : buffers_) {
    const size_t known = pending_.size();
    buffer.drain(pending_);
    has_news |= pending_.size() > known;
  }
  if (has_news) std::ranges::stable_sort(pending_, {}, time_of);
  const auto unsettled = std::ranges::lower_bound(pending_, horizon, {}, time_of);
  std::vector<SwitchRecord> records;
  for (const Event& event : std::span(pending_.begin(), unsettled)) handle(event, records);
  pending_.erase(pending_.begin(), unsettled);
  if (outlet.writer != nullptr) {
    outlet.writer->add_switches(records, outlet.ticks);
  } else {
    without_room_ += records.size();
  }

  uint64_t lost = without_room_;
  for (const PerfBuffer& buffer : buffers_) lost += buffer.lost();
  shared(outlet.losses.switches) = lost;
}

void SwitchRecorder::handle(const Event& event, std::vector<SwitchRecord>& records) {
  SwitchRecord record = event.record;
  const bool is_first = !std::exchange(has_begun_, true);
  if (event.is_renaming) {
    names_[record.tid] = record.name;
    // Recording comes on in the middle of the program's first turn, just before exec names it.
    if (!is_first) return;
    record.kind = SwitchKind::in;
  }
  if (record.kind == SwitchKind::created) {
    const format::TaskName inherited = names_[event.creator_tid];
    names_[record.tid] = inherited;
  }
  record.name = names_[record.tid];
  if (record.kind == SwitchKind::exited) names_.erase(record.tid);
  if (record.kind == SwitchKind::blocked || record.kind == SwitchKind::preempted) ++switches_;
  records.push_back(record);
}

}  // namespace jitprobe
