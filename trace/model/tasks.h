// Processes and threads, and their turns on the CPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace jitprobe::trace {

struct Process {
  uint32_t index = 0;
  uint64_t pid = 0;  ///< Fuchsia's exceed 32 bits
  std::string name;
  int32_t sort_index = 0;
  bool is_id_signed = false;  ///< the trace has written it with a minus
};

struct Thread {
  uint32_t index = 0;
  const Process* process = nullptr;  ///< null only where a kernel's trace does not tell
  uint64_t tid = 0;
  std::string name;
  int32_t sort_index = 0;
  bool is_id_signed = false;
};

inline std::string id_text(uint64_t id, bool is_signed) {
  return is_signed ? std::to_string(static_cast<int64_t>(id)) : std::to_string(id);
}
inline std::string id_text(const Process& task) { return id_text(task.pid, task.is_id_signed); }
inline std::string id_text(const Thread& task) { return id_text(task.tid, task.is_id_signed); }

/// What a trace's switches cover, and so how they are read.
enum class SchedulingRules : uint8_t {
  one_program,    ///< time that none of its threads has on a CPU is a gap
  whole_machine,  ///< Linux: the idle task has slices too
  fuchsia,        ///< idle time is a gap, `out` is not checked, and what never ends is left out
};

/// A null thread is the idle task, or one that the trace does not cover.
struct ContextSwitch {
  int64_t time = 0;
  uint32_t cpu = 0;
  const Thread* out = nullptr;
  const Thread* in = nullptr;
  std::string_view out_state;  ///< Perfetto's letters: "R", "R+", "S", "D"
  std::optional<int32_t> out_priority;
  std::optional<int32_t> in_priority;
  std::string_view in_title;  ///< of the slice that begins, where the format gives it one
};

struct Wakeup {
  int64_t time = 0;
  uint32_t cpu = 0;  ///< the waker's
  const Thread* thread = nullptr;
  const Thread* waker = nullptr;
};

}  // namespace jitprobe::trace
