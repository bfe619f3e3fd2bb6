// trace-cmd and perf print the kernel's scheduling events in a short form of their own.
#pragma once

#include <string>

#include "trace/model/kernel_event.h"

namespace jitprobe::trace::ftrace {

/// Gives such an event the kernel's own text, which it keeps in `body`. Any other stays as it is.
void restore_kernel_text(KernelEvent& event, std::string& body);

}  // namespace jitprobe::trace::ftrace
