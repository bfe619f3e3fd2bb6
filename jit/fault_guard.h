// Keeps a stub's read of a bad pointer from ending the program.
//
// Our handler for SIGSEGV and SIGBUS stays in front, and passes on each fault that is not a stub's.
// The program goes on setting and reading its own handlers as if ours were not there: its calls of
// sigaction come to signal_calls.cpp, and from there to here.
#pragma once

#include <csignal>

namespace jitprobe {

/// Call it for each site that reads memory, holding the registry's lock. It also takes the front
/// back from a handler that was installed by a way that we don't see.
void install_fault_guard();

bool is_guarded_signal(int signal) noexcept;

/// sigaction, for a guarded signal.
int exchange_program_action(int signal, const struct sigaction* action,
                            struct sigaction* former) noexcept;

}  // namespace jitprobe
