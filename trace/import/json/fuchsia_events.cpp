#include "trace/import/json/fuchsia_events.h"

#include <utility>

#include "trace/import/json/numbers.h"

namespace jitprobe::trace::json {
namespace {

/// Where switches have no priorities, the threads above this one are the idle ones.
constexpr uint64_t kLastBusyTid = 6'444'000'000;

std::optional<uint64_t> unless_idle(int64_t id, std::optional<int32_t> priority) {
  const auto tid = static_cast<uint64_t>(id);
  if (priority ? *priority == 0 : tid > kLastBusyTid) return std::nullopt;
  return tid;
}

/// Perfetto's letter for a state of Zircon's.
std::string_view letter_of(std::string_view state) {
  switch (integer(state).value_or(-1)) {
    case 0:              // new, and in real traces preempted
    case 1: return "R";  // running
    case 2: return "T";  // suspended
    case 3: return "S";  // blocked
    case 5: return "X";  // dead
    default: return "?";
  }
}

}  // namespace

bool FuchsiaEvents::add(const Record& record) {
  if (record.ph == "p" || record.ph == "t") return add_task(record);
  if (record.ph == "k") return add_switch(record);
  timeline_.health().skip("fuchsia_unknown_events");
  return true;
}

bool FuchsiaEvents::add_task(const Record& record) {
  const std::optional<int64_t> pid = integer(record.pid);
  const std::optional<int64_t> tid = integer(record.tid);
  if (!pid || (record.ph == "t" && !tid)) return false;
  const auto describe = [&](const auto& task) {
    timeline_.set_name(task, record.name);
    if (const auto index = number<int32_t>(record.sort_index)) {
      timeline_.set_sort_index(task, *index);
    }
  };
  if (record.ph == "p") {
    describe(timeline_.process(*pid));
    process_names_[*pid] = record.name;
  } else {
    const Thread& thread = timeline_.thread(*pid, *tid);
    describe(thread);
    threads_[*tid] = {&thread, std::string(record.name)};
  }
  return true;
}

bool FuchsiaEvents::add_switch(const Record& record) {
  const std::optional<int64_t> time = nanoseconds(record.ts);
  const std::optional<uint32_t> cpu = number<uint32_t>(record.cpu);
  const std::optional<int64_t> out = integer(record.out.tid);
  const std::optional<int64_t> in = integer(record.in.tid);
  if (!time || !cpu || !out || !in) return false;
  Switch& added = switches_.emplace_back();
  added.change = {.time = *time,
                  .cpu = *cpu,
                  .out_state = letter_of(record.out.state),
                  .out_priority = number<int32_t>(record.out.prio),
                  .in_priority = number<int32_t>(record.in.prio)};
  added.out_tid = unless_idle(*out, added.change.out_priority);
  added.in_tid = unless_idle(*in, added.change.in_priority);
  if (added.in_tid) added.change.in_title = title_of(*added.in_tid);
  return true;
}

std::string_view FuchsiaEvents::title_of(uint64_t tid) {
  std::string title = std::to_string(tid);
  if (const auto listed = threads_.find(tid); listed != threads_.end()) {
    const auto& [thread, name] = listed->second;
    const auto process = process_names_.find(thread->process->pid);
    title = process != process_names_.end() ? process->second + ":" + name : name;
  }
  timeline_.budget().spend(title.size());
  return *titles_.insert(std::move(title)).first;
}

void FuchsiaEvents::finish() {
  if (!switches_.empty()) timeline_.info().scheduling_rules = SchedulingRules::fuchsia;
  const auto thread_of = [&](std::optional<uint64_t> tid) -> const Thread* {
    if (!tid) return nullptr;
    const Thread*& thread = threads_[*tid].thread;
    if (thread == nullptr) thread = &timeline_.add_thread(nullptr, *tid);
    return thread;
  };
  for (; !switches_.empty(); switches_.pop_front()) {
    auto& [change, out_tid, in_tid] = switches_.front();
    change.out = thread_of(out_tid);
    change.in = thread_of(in_tid);
    timeline_.add(change);
  }
}

}  // namespace jitprobe::trace::json
