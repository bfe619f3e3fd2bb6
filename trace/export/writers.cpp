#include "trace/export/writers.h"

#include <fmt/core.h>

#include "printer/escape.h"

namespace jitprobe::trace {
namespace {

constexpr uint64_t kFirstStandIn = uint64_t{1} << 30;

std::string with_real_id(const auto& task, uint64_t id) {
  if (id < kFirstStandIn) return task.name;
  return fmt::format("{}{}({})", task.name, task.name.empty() ? "" : " ", id_text(task));
}

}  // namespace

int32_t exported_pid(const Process& process) {
  if (process.pid < kFirstStandIn) return static_cast<int32_t>(process.pid);
  return static_cast<int32_t>(kFirstStandIn + (uint64_t{2} * process.index));
}

int32_t exported_pid(const Thread& thread) {
  return thread.process != nullptr ? exported_pid(*thread.process) : exported_tid(&thread);
}

int32_t exported_tid(const Thread* thread) {
  if (thread == nullptr) return 0;
  if (thread->tid < kFirstStandIn) return static_cast<int32_t>(thread->tid);
  if (thread->process != nullptr && thread->process->pid == thread->tid) {
    return exported_pid(*thread->process);
  }
  return static_cast<int32_t>(kFirstStandIn + (uint64_t{2} * thread->index) + 1);
}

std::string exported_name(const Process& process) { return with_real_id(process, process.pid); }
std::string exported_name(const Thread& thread) { return with_real_id(thread, thread.tid); }

std::string command_of(const Thread* thread) {
  if (thread == nullptr) return "swapper";
  const std::string name = exported_name(*thread);
  return name.empty() ? "<...>" : escaped(name);
}

std::string_view bare_key(std::string_view key) {
  const bool has_prefix = key.starts_with("args.") || key.starts_with("debug.");
  return has_prefix ? key.substr(key.find('.') + 1) : key;
}

std::string valid_utf8(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t size = utf8_character_size(text);
    if (size == 0) append_escaped(out, text.substr(0, 1));
    out += text.substr(0, size);
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return out;
}

}  // namespace jitprobe::trace
