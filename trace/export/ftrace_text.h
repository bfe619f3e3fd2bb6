// Scheduling as the lines that the kernel's ftrace prints.
#pragma once

#include <string>
#include <string_view>

#include "trace/model/tasks.h"

namespace jitprobe::trace {

inline constexpr std::string_view kFtraceHeader = "# tracer: nop\n#\n";

std::string ftrace_line(const ContextSwitch& change);
std::string ftrace_line(const Wakeup& wakeup);

}  // namespace jitprobe::trace
