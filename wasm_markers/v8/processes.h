// The recorded processes, as `jitprobe record` sees them from outside.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::v8 {

std::vector<pid_t> self_and_descendants();

/// The name of its executable file. Empty if it has ended.
std::string program_of(pid_t pid);

/// A fork does the writing: a trace is not trimmed while a process that joined it lives.
void report_loss_from_outside(std::string_view reason);

}  // namespace jitprobe::v8
