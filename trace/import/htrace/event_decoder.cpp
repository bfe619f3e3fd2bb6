#include "trace/import/htrace/event_decoder.h"

#include <map>

#include "trace/import/htrace/fields.h"

namespace jitprobe::trace::htrace {
namespace {

using ftrace::EventField;
using Type = EventField::Type;

enum EventTag : uint8_t { tgid = 2, comm = 3, common = 50 };
enum CommonTag : uint8_t { flags = 2, preempt_count = 3, tid = 4 };

struct Schema {
  std::string_view name;
  std::vector<EventField> fields;  ///< with the tags 1, 2, 3 and so on
};

/// By the event's tag.
std::map<uint32_t, Schema> make_schemas() {
  const auto of_type = [](Type type) {
    return [type](std::string_view name) { return EventField{.name = name, .type = type}; };
  };
  const auto s = of_type(Type::text);
  const auto i = of_type(Type::signed_number);
  const auto u = of_type(Type::unsigned_number);
  const auto address = of_type(Type::address);
  const std::vector clock = {s("name"), u("state"), u("cpu_id")};
  const std::vector task = {s("comm"), i("pid"), i("prio")};
  const std::vector wakeup = {s("comm"), i("pid"), i("prio"), i("success"), i("target_cpu")};
  const std::vector work = {address("work"), address("function")};
  // clang-format off
  return {
      {113, {"binder_transaction", {i("debug_id"), i("target_node"), i("to_proc"), i("to_thread"),
                                    i("reply"), u("code"), u("flags")}}},
      {119, {"binder_transaction_received", {i("debug_id")}}},
      {410, {"clk_set_rate", {s("name"), u("rate")}}},
      {1109, {"print", {address("ip"), s("buf")}}},
      {1400, {"ipi_entry", {s("reason")}}},
      {1401, {"ipi_exit", {s("reason")}}},
      {1402, {"ipi_raise", {u("target_cpus"), s("reason")}}},
      {1500, {"irq_handler_entry", {i("irq"), s("name")}}},
      {1501, {"irq_handler_exit", {i("irq"), i("ret")}}},
      {1502, {"softirq_entry", {u("vec")}}},
      {1503, {"softirq_exit", {u("vec")}}},
      {1504, {"softirq_raise", {u("vec")}}},
      {1800, {"oom_score_adj_update", {i("pid"), s("comm"), i("oom_score_adj")}}},
      {2000, {"clock_disable", clock}},
      {2001, {"clock_enable", clock}},
      {2002, {"clock_set_rate", clock}},
      {2003, {"cpu_frequency", {u("state"), u("cpu_id")}}},
      {2004, {"cpu_frequency_limits", {u("min_freq"), u("max_freq"), u("cpu_id")}}},
      {2005, {"cpu_idle", {u("state"), u("cpu_id")}}},
      {2019, {"suspend_resume", {s("action"), i("val"), u("start")}}},
      {2200, {"sys_enter", {i("id"), u("args")}}},
      {2201, {"sys_exit", {i("id"), i("ret")}}},
      {2402, {"sched_migrate_task", {s("comm"), i("pid"), i("prio"), i("orig_cpu"), i("dest_cpu")}}},
      {2405, {"sched_process_exec", {s("filename"), i("pid"), i("old_pid")}}},
      {2406, {"sched_process_exit", task}},
      {2407, {"sched_process_fork", {s("parent_comm"), i("parent_pid"), s("child_comm"),
                                     i("child_pid")}}},
      {2408, {"sched_process_free", task}},
      {2412, {"sched_stat_runtime", {s("comm"), i("pid"), u("runtime"), u("vruntime")}}},
      {2417, {"sched_switch", {s("prev_comm"), i("prev_pid"), i("prev_prio"), u("prev_state"),
                               s("next_comm"), i("next_pid"), i("next_prio"), u("next_info")}}},
      {2420, {"sched_wakeup", wakeup}},
      {2421, {"sched_wakeup_new", wakeup}},
      {2422, {"sched_waking", wakeup}},
      {2500, {"signal_deliver", {i("sig"), i("errno"), i("code"), address("sa_handler"),
                                 u("sa_flags")}}},
      {2501, {"signal_generate", {i("sig"), i("errno"), i("code"), s("comm"), i("pid"), i("group"),
                                  i("result")}}},
      {2700, {"task_newtask", {i("pid"), s("comm"), u("clone_flags"), i("oom_score_adj")}}},
      {2701, {"task_rename", {i("pid"), s("oldcomm"), s("newcomm"), i("oom_score_adj")}}},
      {3101, {"workqueue_execute_end", work}},
      {3102, {"workqueue_execute_start", work}},
      {4002, {"sched_blocked_reason", {i("pid"), address("caller"), u("io_wait"), s("caller_str")}}},
  };
  // clang-format on
}

/// Only newer recorders write these, so their absence does not mean zero.
bool was_not_recorded(const EventField& field) {
  return field.number == 0 && field.text.empty() &&
         (field.name == "next_info" || field.name == "caller_str" || field.name == "function");
}

}  // namespace

std::optional<KernelEvent> EventDecoder::decode(int64_t time, uint32_t cpu,
                                                std::string_view message) {
  static const auto kSchemas = make_schemas();
  KernelEvent event{.time = time, .cpu = cpu};
  std::string_view common_fields;
  Field content;
  bool sound = for_each_field(message, [&](const Field& field) {
    if (field.tag == EventTag::tgid) {
      if (static_cast<int32_t>(field.number) > 0) event.tgid = field.number;
    } else if (field.tag == EventTag::comm) {
      event.comm = field.bytes;
    } else if (field.tag == EventTag::common) {
      common_fields = field.bytes;
    } else if (field.has_bytes && !kSchemas.contains(content.tag)) {
      content = field;
    }
  });
  sound &= for_each_field(common_fields, [&](const Field& field) {
    if (field.tag == CommonTag::flags) event.flags = field.number;
    if (field.tag == CommonTag::preempt_count) event.preempt_count = field.number;
    if (field.tag == CommonTag::tid) event.tid = field.number;
  });

  const auto schema = kSchemas.find(content.tag);
  if (schema != kSchemas.end()) {
    fields_ = schema->second.fields;
    name_ = schema->second.name;
    sound &= read_fields(content.bytes);
  } else {
    name_ = "event_" + std::to_string(content.tag);
    sound &= read_numbered_fields(content.bytes);
  }
  if (!sound) {
    ++health_[Stat::damaged_events];
    return std::nullopt;
  }
  if (event.comm.empty()) {
    const auto named = index_.thread_names.find(event.tid);
    if (named != index_.thread_names.end()) event.comm = named->second;
  }
  ftrace::write_body(name_, fields_, body_);
  event.name = ftrace::shown_name(name_);
  event.body = body_;
  return event;
}

bool EventDecoder::read_fields(std::string_view message) {
  const bool sound = for_each_field(message, [&](const Field& given) {
    if (given.tag > fields_.size()) return;
    EventField& field = fields_[given.tag - 1];
    field.number = given.number;
    field.text = given.bytes;
    if (given.has_bytes) field.type = Type::text;  // as `args` is, in older schemas
    if (field.type != Type::address) return;
    const auto symbol = index_.symbols.find(field.number);
    if (symbol != index_.symbols.end()) field.text = symbol->second;
  });
  std::erase_if(fields_, was_not_recorded);
  return sound;
}

bool EventDecoder::read_numbered_fields(std::string_view message) {
  constexpr size_t kMaxFields = 4096;
  fields_.clear();
  field_names_.clear();
  const bool sound = for_each_field(message, [&](const Field& given) {
    if (fields_.size() > kMaxFields) return;
    fields_.push_back({.name = field_names_.emplace_back("field" + std::to_string(given.tag)),
                       .type = given.has_bytes ? Type::text : Type::signed_number,
                       .number = given.number,
                       .text = given.bytes});
  });
  return sound && fields_.size() <= kMaxFields;
}

}  // namespace jitprobe::trace::htrace
