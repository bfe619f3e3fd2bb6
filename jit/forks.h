// Noticing forks, after which shared mappings of code belong to two processes.
// Callers hold the registry's lock.
#pragma once

#include <cstdint>

namespace jitprobe {

/// Changes at each fork, in the parent and in the child.
uint64_t fork_epoch();

/// For pthread_atfork handlers. Where none runs, the child finds out by itself.
void note_fork();

}  // namespace jitprobe
