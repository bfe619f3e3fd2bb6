// Scheduling as the lines that the kernel's ftrace prints.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/model/tasks.h"

namespace jitprobe::trace {

inline constexpr std::string_view kFtraceHeader = "# tracer: nop\n#\n";

/// The thread's name, with nothing that reads as a line's own syntax.
std::string plain_command(const Thread* thread);
/// "1.500000000"
std::string ftrace_seconds(int64_t time);

std::string ftrace_line(const ContextSwitch& change);
std::string ftrace_line(const Wakeup& wakeup);

}  // namespace jitprobe::trace
