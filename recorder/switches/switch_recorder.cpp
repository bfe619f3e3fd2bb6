#include "recorder/switches/switch_recorder.h"

#include <algorithm>
#include <utility>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using format::SwitchKind;
using format::SwitchRecord;

/// With its first page, this is what perf_event_mlock_kb allows for each CPU by default.
constexpr size_t kBufferSize = 512 << 10;

perf_event_attr describe_switches(size_t /*buffer_size*/) {
  perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  attributes.context_switch = 1;
  return attributes;
}

}  // namespace

SwitchRecorder::SwitchRecorder() : events_(describe_switches, kBufferSize) {}

void SwitchRecorder::add_pending(const perf::Record& told) {
  const perf::RecordId& id = told.id;
  Event event = {{.monotonic_ns = id.monotonic_ns, .pid = id.pid, .tid = id.tid, .cpu = id.cpu}};
  SwitchRecord& record = event.record;
  perf::Fields body(told.body);
  switch (told.header.type) {
    case PERF_RECORD_SWITCH:
      record.kind = SwitchKind::in;
      if ((told.header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) record.kind = SwitchKind::blocked;
      if ((told.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0) {
        record.kind = SwitchKind::preempted;
      }
      break;
    case PERF_RECORD_EXIT: record.kind = SwitchKind::exited; break;
    case PERF_RECORD_FORK: {
      const auto task = body.take<perf::TaskBody>();
      record.kind = SwitchKind::created;
      record.pid = task.pid;
      record.tid = task.tid;
      event.creator_tid = id.tid;
      break;
    }
    case PERF_RECORD_COMM:
      record.tid = body.take<perf::NameBody>().tid;
      record.name = format::task_name(body.text());
      event.is_renaming = true;
      break;
    default: return;
  }
  pending_.push_back(event);
}

uint64_t SwitchRecorder::drain(const Outlet& outlet) {
  const auto time_of = [](const Event& event) { return event.record.monotonic_ns; };
  const uint64_t horizon = outlet.is_last ? UINT64_MAX : monotonic_ns() - kSettlingNs;
  const size_t known = pending_.size();
  events_.drain([this](const perf::Record& record) { add_pending(record); });
  if (pending_.size() > known) std::ranges::stable_sort(pending_, {}, time_of);
  const auto unsettled = std::ranges::lower_bound(pending_, horizon, {}, time_of);
  std::vector<SwitchRecord> records;
  for (const Event& event : std::span(pending_.begin(), unsettled)) handle(event, records);
  pending_.erase(pending_.begin(), unsettled);
  if (outlet.writer != nullptr) {
    outlet.writer->add_switches(records, outlet.ticks);
  } else {
    without_room_ += records.size();
  }
  shared(outlet.losses.switches) = without_room_ + events_.lost();
  return horizon;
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
