#include "trace/import/ftrace/other_tools.h"

#include <fmt/core.h>

#include <optional>

#include "trace/import/text.h"

namespace jitprobe::trace::ftrace {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct Task {
  std::string_view name;
  uint32_t tid;
  int32_t priority;
  std::string_view rest;
};

/// "NAME:TID [PRIORITY] REST". The name may hold anything, so it is read from the right.
std::optional<Task> parse_task(std::string_view text) {
  const size_t bracket = text.rfind(" [");
  const size_t colon = bracket == kNone ? kNone : text.rfind(':', bracket);
  if (colon == kNone) return std::nullopt;
  const auto tid = number<uint32_t>(text.substr(colon + 1, bracket - colon - 1));
  std::string_view rest = text.substr(bracket + 2);
  const auto priority = number<int32_t>(take_until(rest, "]"));
  if (!tid || !priority) return std::nullopt;
  return Task{text.substr(0, colon), *tid, *priority, trim(rest)};
}

}  // namespace

void restore_kernel_text(KernelEvent& event, std::string& body) {
  std::string_view text = event.body;
  if (event.name == "sched_switch" && !text.starts_with("prev_comm=")) {
    const auto out = parse_task(take_until(text, " ==> "));
    const auto in = parse_task(text);
    if (!out || !in) return;
    event.body = body = fmt::format(
        "prev_comm={} prev_pid={} prev_prio={} prev_state={} ==> next_comm={} next_pid={} "
        "next_prio={}",
        out->name, out->tid, out->priority, out->rest, in->name, in->tid, in->priority);
  } else if (event.name.starts_with("sched_wak") && !text.starts_with("comm=")) {
    auto task = parse_task(text);
    if (!task) return;
    take_until(task->rest, "CPU:");
    event.body = body = fmt::format("comm={} pid={} prio={} target_cpu={}", task->name, task->tid,
                                    task->priority, task->rest);
  }
}

}  // namespace jitprobe::trace::ftrace
