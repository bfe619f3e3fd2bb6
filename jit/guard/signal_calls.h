// The library's own sigaction, sigprocmask and their kin. They keep the fault guard informed, and
// otherwise do what the C library's do.
#pragma once

#include <csignal>

namespace jitprobe {

/// A program that links this library calls ours by itself. This sees to one that has loaded it with
/// dlopen or through another library, where the C library comes first.
void take_signal_calls();

/// Ours for this function of the C library. Any other is returned as it is.
const void* stand_in_for(const void* function) noexcept;

/// The C library's.
int next_sigaction(int signal, const struct sigaction* action, struct sigaction* former) noexcept;

}  // namespace jitprobe
