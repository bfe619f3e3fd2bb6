#include "trace/import/perfetto/kernel_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "trace/import/perfetto/fields.h"

namespace jitprobe::trace::perfetto {
namespace {

using ftrace::EventField;
using Type = EventField::Type;

namespace bundle {
constexpr uint32_t kCpu = 1, kEvent = 2, kLostEvents = 3, kCompact = 4, kClock = 5;
constexpr uint64_t kGlobalClock = 2, kRawClock = 4;
}  // namespace bundle
namespace plain {
constexpr uint32_t kTime = 1, kTid = 2, kFlags = 5, kGeneric = 327;
}
namespace generic {
constexpr uint32_t kName = 1, kField = 2, kText = 3, kSigned = 4, kUnsigned = 5;
}
namespace compact {
constexpr uint32_t kSwitchTime = 1, kState = 2, kNextTid = 3, kNextPriority = 4, kTable = 5,
                   kNextComm = 6, kWakingTime = 7, kTid = 8, kTargetCpu = 9, kPriority = 10,
                   kComm = 11, kFlags = 12;
}

struct Layout {
  uint32_t tag;
  std::string_view name;
  /// Numbered from 1. A leading $ marks text, and a leading + an unsigned number.
  std::array<std::string_view, 7> fields;
};

constexpr Layout kSwitch = {
    4,
    "sched_switch",
    {"$prev_comm", "prev_pid", "prev_prio", "prev_state", "$next_comm", "next_pid", "next_prio"}};
constexpr Layout kWaking = {20, "sched_waking", {"$comm", "pid", "prio", "success", "target_cpu"}};
constexpr size_t kPrevState = 3, kNextComm = 4, kNextPid = 5, kNextPriority = 6;

constexpr std::array kLayouts = {
    Layout{3, "print", {"+ip", "$buf"}},
    kSwitch,
    Layout{11, "cpu_frequency", {"+state", "+cpu_id"}},
    Layout{13, "cpu_idle", {"+state", "+cpu_id"}},
    Layout{14, "clock_enable", {"$name", "+state", "+cpu_id"}},
    Layout{15, "clock_disable", {"$name", "+state", "+cpu_id"}},
    Layout{16, "clock_set_rate", {"$name", "+state", "+cpu_id"}},
    Layout{17, "sched_wakeup", kWaking.fields},
    kWaking,
    Layout{24, "softirq_entry", {"+vec"}},
    Layout{25, "softirq_exit", {"+vec"}},
    Layout{26, "softirq_raise", {"+vec"}},
    Layout{36, "irq_handler_entry", {"irq", "$name"}},
    Layout{37, "irq_handler_exit", {"irq", "ret"}},
    Layout{114, "sched_wakeup_new", kWaking.fields},
    Layout{235, "task_newtask", {"pid", "$comm", "+clone_flags", "oom_score_adj"}},
    Layout{236, "task_rename", {"pid", "$oldcomm", "$newcomm", "oom_score_adj"}},
    Layout{240, "sched_process_free", {"$comm", "pid", "prio"}},
    // The markers of Samsung's and Google's drivers.
    Layout{331, kMarkerEvent, {"flag", "$name", "pid", "value"}},
    Layout{348, kMarkerEvent, {"pid", "$trace_name", "trace_begin", "$name", "type", "value"}},
};

/// Those that `values` lacks are zero.
void make_fields(const Layout& layout, std::span<const Field> values,
                 std::vector<EventField>& fields) {
  fields.clear();
  for (const std::string_view name : layout.fields) {
    if (name.empty()) break;
    Type type = name.front() == '$' ? Type::text : Type::signed_number;
    if (name.front() == '+') type = Type::unsigned_number;
    const Field value = fields.size() < values.size() ? values[fields.size()] : Field{};
    fields.push_back(
        {name.substr(type == Type::signed_number ? 0 : 1), type, value.number, value.bytes});
  }
}

Field number(int64_t value) { return {.number = static_cast<uint64_t>(value)}; }

/// From the bits that Linux had before 4.14.
uint64_t modern_state(uint64_t old) {
  constexpr uint64_t kAlike = 0x3f, kOldDead = 0x40, kOldParked = 0x200, kOldIdle = 0x402,
                     kOldPreempted = 0x1800;
  if ((old & kOldIdle) == kOldIdle) return 0x80;
  return (old & kAlike) | ((old & kOldDead) != 0 ? 0x10 : 0) |
         ((old & kOldParked) != 0 ? 0x40 : 0) | ((old & kOldPreempted) != 0 ? 0x100 : 0);
}

}  // namespace

void KernelEvents::add_system_info(std::string_view info) {
  constexpr uint32_t kUtsname = 1, kRelease = 3;
  const std::string release(bytes_of(bytes_of(info, kUtsname), kRelease));
  const char* end = release.data() + release.size();
  std::pair<int, int> version;
  const char* dot = std::from_chars(release.data(), end, version.first).ptr;
  if (dot == end || *dot != '.') return;
  std::from_chars(dot + 1, end, version.second);
  has_old_states_ = version < std::pair(4, 14);
}

void KernelEvents::add_bundle(std::string_view bundle) {
  const auto cpu = static_cast<uint32_t>(number_of(bundle, bundle::kCpu));
  const uint64_t stated_clock = number_of(bundle, bundle::kClock);
  uint32_t clock = stated_clock == bundle::kGlobalClock ? Clocks::kMonotonic : Clocks::kUnstated;
  if (stated_clock == bundle::kRawClock) clock = Clocks::kMonotonicRaw;
  add_compact(bytes_of(bundle, bundle::kCompact), cpu, clock);
  for_each_field(bundle, [&](const Field& field) {
    if (field.tag == bundle::kEvent) {
      wait({.bytes = field.bytes, .cpu = cpu}, clock, number_of(field.bytes, plain::kTime));
    } else if (field.tag == bundle::kLostEvents && field.number != 0) {
      timeline_.health().skip("perfetto_kernel_overruns");
    }
  });
}

void KernelEvents::wait(Waiting event, uint32_t clock, uint64_t timestamp) {
  if (const std::optional<int64_t> time = clocks_.time_of(0, clock, timestamp)) {
    event.time = *time;
    waiting_.push_back(event);
  } else {
    timeline_.health().skip("perfetto_events_without_time");
  }
}

void KernelEvents::add_compact(std::string_view compact, uint32_t cpu, uint32_t clock) {
  using namespace compact;
  std::vector<std::string_view> comms;
  std::array<std::vector<uint64_t>, kFlags + 1> columns;
  for_each_field(compact, [&](const Field& field) {
    if (field.tag == kTable) {
      comms.push_back(field.bytes);
    } else if (field.tag < columns.size()) {
      for_each_varint(field, [&](uint64_t value) { columns[field.tag].push_back(value); });
    }
  });
  const auto at = [](const auto& items, uint64_t index) {
    if (index >= items.size()) throw protozero::invalid_length_exception();
    return items[static_cast<size_t>(index)];
  };
  for (const bool is_switch : {true, false}) {
    uint64_t time = 0;
    for (size_t i = 0; const uint64_t delta : columns[is_switch ? kSwitchTime : kWakingTime]) {
      const auto cell = [&](uint32_t of_switch, uint32_t of_waking) {
        return static_cast<uint32_t>(at(columns[is_switch ? of_switch : of_waking], i));
      };
      const bool has_flags = !is_switch && i < columns[kFlags].size();
      wait({.bytes = at(comms, cell(compact::kNextComm, kComm)),
            .cpu = cpu,
            .tid = cell(kNextTid, kTid),
            .priority = static_cast<int32_t>(cell(compact::kNextPriority, kPriority)),
            .state_or_cpu = cell(kState, kTargetCpu),
            .flags = static_cast<uint8_t>(has_flags ? columns[kFlags][i] : 0),
            .form = is_switch ? Form::compact_switch : Form::compact_waking},
           clock, time += delta);
      ++i;
    }
  }
}

void KernelEvents::finish() {
  if (!waiting_.empty()) timeline_.info().scheduling_rules = SchedulingRules::whole_machine;
  std::ranges::stable_sort(waiting_, {}, &Waiting::time);
  for (const Waiting& event : std::exchange(waiting_, {})) {
    try {
      event.form == Form::plain ? send_plain(event) : send_compact(event);
    } catch (const Damage&) {
      ++timeline_.health()[Stat::damaged_events];
    }
  }
}

void KernelEvents::send_plain(const Waiting& event) {
  KernelEvent line = {.time = event.time, .cpu = event.cpu};
  Field content;
  for_each_field(event.bytes, [&](const Field& field) {
    if (field.tag == plain::kTid) line.tid = static_cast<uint32_t>(field.number);
    if (field.tag == plain::kFlags) line.flags = static_cast<uint8_t>(field.number);
    if (field.has_bytes) content = field;
  });
  const std::span layouts(kLayouts);
  if (const auto layout = std::ranges::find(layouts, content.tag, &Layout::tag);
      layout != layouts.end()) {
    std::array<Field, kSwitch.fields.size()> values;
    for_each_field(content.bytes, [&](const Field& field) {
      if (field.tag <= values.size()) values[field.tag - 1] = field;
    });
    make_fields(*layout, values, fields_);
    line.name = layout->name;
  } else if (content.tag == plain::kGeneric) {
    line.name = read_generic(content.bytes);
  } else {
    timeline_.health().skip(fmt::format("perfetto_ftrace_field_{}", content.tag));
    return;
  }
  if (content.tag == kSwitch.tag) {
    const Running next = {static_cast<uint32_t>(fields_[kNextPid].number),
                          static_cast<int32_t>(fields_[kNextPriority].number)};
    if (has_old_states_) fields_[kPrevState].number = modern_state(fields_[kPrevState].number);
    comms_[next.tid] = fields_[kNextComm].text;
    running_[event.cpu] = next;
  } else if (line.name == "task_rename" && content.tag != plain::kGeneric) {
    comms_[static_cast<uint32_t>(fields_[0].number)] = fields_[2].text;
  }
  send(line);
}

std::string_view KernelEvents::read_generic(std::string_view message) {
  fields_.clear();
  for_each_field(message, [&](const Field& field) {
    if (field.tag != generic::kField) return;
    EventField& added = fields_.emplace_back(EventField{bytes_of(field.bytes, generic::kName)});
    for_each_field(field.bytes, [&](const Field& value) {
      if (value.tag < generic::kText || value.tag > generic::kUnsigned) return;
      if (value.tag == generic::kText) added.type = Type::text;
      if (value.tag == generic::kSigned) added.type = Type::signed_number;
      added.number = value.number;
      added.text = value.bytes;
    });
  });
  return bytes_of(message, generic::kName);
}

// A compact event does not say who ran, so that must be known from the CPU's last switch.
void KernelEvents::send_compact(const Waiting& event) {
  const bool is_switch = event.form == Form::compact_switch;
  const auto known = running_.find(event.cpu);
  if (is_switch) comms_[event.tid] = event.bytes;
  if (known == running_.end()) {
    timeline_.health().skip("perfetto_events_before_first_switch");
  } else {
    const Running& ran = known->second;
    const Field comm = {.bytes = event.bytes};
    if (is_switch) {
      const uint64_t state =
          has_old_states_ ? modern_state(event.state_or_cpu) : event.state_or_cpu;
      make_fields(
          kSwitch,
          std::array{Field{.bytes = comms_[ran.tid]}, number(ran.tid), number(ran.priority),
                     Field{.number = state}, comm, number(event.tid), number(event.priority)},
          fields_);
    } else {
      make_fields(kWaking,
                  std::array{comm, number(event.tid), number(event.priority), number(1),
                             number(event.state_or_cpu)},
                  fields_);
    }
    send({.time = event.time,
          .cpu = event.cpu,
          .tid = ran.tid,
          .flags = event.flags,
          .name = is_switch ? kSwitch.name : kWaking.name});
  }
  if (is_switch) running_[event.cpu] = {event.tid, event.priority};
}

void KernelEvents::send(KernelEvent event) {
  ftrace::write_body(event.name, fields_, body_);
  event.name = ftrace::shown_name(event.name);
  event.body = body_;
  if (event.tid != 0) {
    const Thread& thread = timeline_.thread(event.tid);
    if (thread.process != nullptr) event.tgid = static_cast<uint32_t>(thread.process->pid);
    const auto comm = comms_.find(event.tid);
    event.comm = comm != comms_.end() ? comm->second : thread.name;
  }
  interpreter_.add(event);
}

}  // namespace jitprobe::trace::perfetto
