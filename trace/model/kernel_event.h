// One event of the kernel's ftrace, whichever format carried it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jitprobe::trace {

/// The event that a write to trace_marker makes.
inline constexpr std::string_view kMarkerEvent = "tracing_mark_write";

struct KernelEvent {
  int64_t time = 0;
  uint32_t cpu = 0;
  uint32_t tid = 0;              ///< 0 is the idle task
  std::optional<uint32_t> tgid;  ///< the thread's process, if known
  std::string_view comm;         ///< the thread's name; empty if not known
  uint8_t flags = 0;             ///< the kernel's `common_flags`
  uint8_t preempt_count = 0;     ///< `common_preempt_count`
  std::string_view flag_text;    ///< if not empty, those two as text had them: "d..2."
  std::string_view name;         ///< "sched_switch"; kMarkerEvent for the kernel's `print`
  std::string_view body;         ///< as the kernel prints it, without the last newline
};

}  // namespace jitprobe::trace
