#include "trace/import/json/chrome_events.h"

#include <algorithm>
#include <type_traits>

#include "trace/import/json/numbers.h"

namespace jitprobe::trace::json {
namespace {

constexpr std::string_view kArgumentPrefix = "args.";
/// Some tools give a name in place of a pid or tid. Its number is above any that Linux gives.
constexpr uint64_t kFirstNamedTask = uint64_t{1} << 30;

std::optional<double> number_of(const Argument& argument) {
  return std::visit(
      []<typename T>(T value) -> std::optional<double> {
        if constexpr (std::is_same_v<T, std::string_view>) {
          return real(value);
        } else if constexpr (std::is_arithmetic_v<T>) {
          return static_cast<double>(value);
        } else {
          return std::nullopt;
        }
      },
      argument.value);
}

bool is_name(std::string_view id) { return !id.empty() && !integer(id); }
bool has_id(const Record& record) { return !record.id.empty() || !record.local_id.empty(); }
bool is_set(std::string_view flag) { return flag == "true" || flag == "1"; }

std::string_view name_of_skipped(char phase) {
  switch (phase) {
    case 'N':
    case 'O':
    case 'D': return "json_object_events";
    case 'P': return "json_sample_events";
    case 'v':
    case 'V': return "json_memory_dumps";
    case 'c': return "json_clock_syncs";
    default: return "json_unknown_events";
  }
}

}  // namespace

bool ChromeEvents::add(const Record& record) {
  if (record.ph.size() != 1) return false;
  const char phase = record.ph.front();
  if (phase == 'M') {
    add_metadata(record);
    return true;
  }
  const std::optional<int64_t> time = nanoseconds(record.ts);
  if (!time) return false;
  const TrackEvent event = {
      .time = *time, .name = record.name, .category = record.cat, .arguments = record.arguments};
  switch (phase) {
    case 'B':
    case 'E':
    case 'X': return add_slice(record, event);
    case 'b':
    case 'e':
    case 'n':
    case 'S':
    case 'F':
    case 'T':
    case 'p': return add_async(record, event);
    case 's':
    case 't':
    case 'f': return add_flow(record, *time);
    case 'i':
    case 'I':
    case 'R': add_instant(record, event); break;
    case 'C': add_counters(record, *time); break;
    default: timeline_.health().skip(name_of_skipped(phase));
  }
  return true;
}

uint64_t ChromeEvents::task_id(std::string_view text) {
  if (text.empty()) return 0;
  if (const auto number = integer(text)) return static_cast<uint64_t>(*number);
  return named_tasks_.emplace(text, kFirstNamedTask + named_tasks_.size()).first->second;
}

const Process& ChromeEvents::process_of(const Record& record) {
  const Process& process = timeline_.process(task_id(record.pid));
  if (process.name.empty() && is_name(record.pid)) timeline_.set_name(process, record.pid);
  if (record.pid.starts_with('-')) timeline_.set_id_signed(process);
  return process;
}

const Thread& ChromeEvents::thread_of(const Record& record) {
  const uint64_t pid = process_of(record).pid;
  const Thread& thread = timeline_.thread(pid, record.tid.empty() ? pid : task_id(record.tid));
  if (thread.name.empty() && is_name(record.tid)) timeline_.set_name(thread, record.tid);
  if ((record.tid.empty() ? record.pid : record.tid).starts_with('-'))
    timeline_.set_id_signed(thread);
  return thread;
}

uint64_t ChromeEvents::id_of(const Record& record, std::string_view name) {
  const std::string_view pid = record.local_id.empty() ? "" : record.pid;
  text_.clear();
  for (const std::string_view part :
       {record.id, record.local_id, pid, record.scope, record.cat, name}) {
    text_.append(part).push_back('\0');
  }
  return intern(text_);
}

uint64_t ChromeEvents::intern(const std::string& id) {
  return ids_.try_emplace(id, ids_.size()).first->second;
}

void ChromeEvents::add_metadata(const Record& record) {
  if (record.name == "trace_buffer_overflowed") {
    auto& reports = timeline_.health().loss_reports;
    constexpr std::string_view kReport = "Chrome's trace buffer overflowed";
    if (std::ranges::find(reports, kReport) == reports.end()) reports.emplace_back(kReport);
    return;
  }
  for (const Argument& argument : record.arguments) {
    const auto* name = std::get_if<std::string_view>(&argument.value);
    if (argument.key == "args.name" && name != nullptr) {
      if (record.name == "thread_name") return timeline_.set_name(thread_of(record), *name);
      if (record.name == "process_name") return timeline_.set_name(process_of(record), *name);
    }
    const std::optional<double> number = number_of(argument);
    if (argument.key == "args.sort_index" && number >= INT32_MIN && number <= INT32_MAX) {
      const auto index = static_cast<int32_t>(*number);
      if (record.name == "thread_sort_index") {
        return timeline_.set_sort_index(thread_of(record), index);
      }
      if (record.name == "process_sort_index") {
        return timeline_.set_sort_index(process_of(record), index);
      }
    }
  }
  timeline_.health().skip("json_other_metadata");
}

bool ChromeEvents::add_slice(const Record& record, TrackEvent event) {
  event.track = &timeline_.track(thread_of(record));
  if (record.ph != "X") {
    event.phase = record.ph == "B" ? Phase::begin : Phase::end;
    timeline_.add(event);
    bind_flow(record);
    return true;
  }
  // Chrome leaves out the duration of what had not ended when it stopped tracing.
  const std::optional<int64_t> duration = record.dur.empty() ? -1 : nanoseconds(record.dur);
  if (!duration) return false;
  timeline_.add_complete(event, *duration);
  bind_flow(record);
  return true;
}

void ChromeEvents::bind_flow(const Record& record) {
  if (!record.bind_id.empty()) {
    timeline_.bind_flow(is_set(record.flow_in), is_set(record.flow_out),
                        intern(text_ = record.bind_id));
  }
}

void ChromeEvents::add_instant(const Record& record, TrackEvent event) {
  if (record.s == "g") {
    event.track = &timeline_.track(TrackKey{});
  } else if (record.s == "p") {
    event.track = &timeline_.track(TrackKey{.process = &process_of(record)});
  } else {
    event.track = &timeline_.track(thread_of(record));
  }
  timeline_.add(event);
  bind_flow(record);
}

bool ChromeEvents::add_async(const Record& record, TrackEvent event) {
  if (!has_id(record)) return false;
  const char phase = record.ph.front();
  if (phase == 'b' || phase == 'S') event.phase = Phase::begin;
  if (phase == 'e' || phase == 'F') event.phase = Phase::end;
  const bool nests = phase == 'b' || phase == 'e' || phase == 'n';
  event.track = &timeline_.track(TrackKey{.process = &process_of(record), .name = record.name});
  timeline_.add_async(event, id_of(record, nests ? "" : record.name));
  bind_flow(record);
  return true;
}

bool ChromeEvents::add_flow(const Record& record, int64_t time) {
  if (!has_id(record)) return false;
  FlowPoint point = record.ph == "s" ? FlowPoint::start : FlowPoint::step;
  if (record.ph == "f") point = record.bp == "e" ? FlowPoint::end : FlowPoint::end_at_next;
  timeline_.add_flow(time, timeline_.track(thread_of(record)), point, id_of(record, record.name));
  return true;
}

void ChromeEvents::add_counters(const Record& record, int64_t time) {
  const Process& process = process_of(record);
  if (record.arguments.empty()) timeline_.health().skip("json_counters_without_number");
  for (const Argument& argument : record.arguments) {
    const std::optional<double> value = number_of(argument);
    if (!value || !argument.key.starts_with(kArgumentPrefix)) {
      timeline_.health().skip("json_counters_without_number");
      continue;
    }
    text_ = record.name;
    if (has_id(record)) text_.append(" id: ").append(record.id).append(record.local_id);
    text_.append(" ").append(argument.key.substr(kArgumentPrefix.size()));
    timeline_.add_counter(
        time, timeline_.track({.is_counter = true, .process = &process, .name = text_}), *value);
  }
}

}  // namespace jitprobe::trace::json
