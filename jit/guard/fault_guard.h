// Keeps a probe's read of a page that has just been unmapped from ending the program. Other bad
// pointers never fault: see runtime/known_pages.h. It does the same for a store to a trace that has
// been cut short: see runtime/trace_memory.h.
//
// Our handler for SIGSEGV and SIGBUS stays in front, and passes on each fault that is not a
// probe's. It also stands in front of the program's other handlers, in which those two may be
// blocked. The program goes on setting and reading its own handlers as if ours were not there: its
// calls of sigaction come to signal_calls.cpp, and from there to here.
#pragma once

#include <csignal>

namespace jitprobe {

/// A further call takes the front back from a handler that was installed by a way that we don't
/// see.
void install_fault_guard();

bool is_guarded_signal(int signal) noexcept;

/// Call it before the program sets a handler: one that came unseen may hold on to ours.
void notice_unseen_handler(int signal) noexcept;

/// sigaction, for a guarded signal.
int exchange_program_action(int signal, const struct sigaction* action,
                            struct sigaction* former) noexcept;

/// For when `signal` or its kin has replaced the handler `former`. Returns that as the program
/// knows it.
sighandler_t guard_new_handler(int signal, sighandler_t former) noexcept;

}  // namespace jitprobe
