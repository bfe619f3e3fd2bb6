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
};

struct Thread {
  uint32_t index = 0;
  const Process* process = nullptr;  ///< null only where a kernel's trace does not tell
  uint64_t tid = 0;
  std::string name;
  int32_t sort_index = 0;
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
};

struct Wakeup {
  int64_t time = 0;
  uint32_t cpu = 0;  ///< the waker's
  const Thread* thread = nullptr;
  const Thread* waker = nullptr;
};

}  // namespace jitprobe::trace
