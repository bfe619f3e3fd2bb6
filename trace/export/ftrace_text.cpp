#include "trace/export/ftrace_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "trace/export/writers.h"

namespace jitprobe::trace {
namespace {

std::string line_start(int64_t time, uint32_t cpu, const Thread* running) {
  return fmt::format("{:>16}-{} [{:03}] .... {}:", plain_command(running), exported_tid(running),
                     cpu, ftrace_seconds(time));
}

}  // namespace

std::string plain_command(const Thread* thread) {
  std::string name = command_of(thread);
  constexpr std::string_view kSyntax = "=[]()#\"\\";
  std::ranges::replace_if(
      name, [&](char c) { return kSyntax.find(c) != std::string_view::npos; }, '_');
  return name;
}

std::string ftrace_seconds(int64_t time) {
  constexpr int64_t kPerSecond = 1'000'000'000;
  return fmt::format("{}{}.{:09}", time < 0 ? "-" : "", std::abs(time / kPerSecond),
                     std::abs(time % kPerSecond));
}

std::string ftrace_line(const ContextSwitch& change) {
  return fmt::format(
      "{} sched_switch: prev_comm={} prev_pid={} prev_prio={} prev_state={} ==> next_comm={} "
      "next_pid={} next_prio={}\n",
      line_start(change.time, change.cpu, change.out), plain_command(change.out),
      exported_tid(change.out), change.out_priority.value_or(kUsualPriority),
      change.out_state.empty() ? "R" : change.out_state, plain_command(change.in),
      exported_tid(change.in), change.in_priority.value_or(kUsualPriority));
}

std::string ftrace_line(const Wakeup& wakeup) {
  return fmt::format("{} sched_waking: comm={} pid={} prio={} target_cpu={:03}\n",
                     line_start(wakeup.time, wakeup.cpu, wakeup.waker),
                     plain_command(wakeup.thread), exported_tid(wakeup.thread), kUsualPriority,
                     wakeup.cpu);
}

}  // namespace jitprobe::trace
