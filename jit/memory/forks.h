// Noticing forks, after which shared mappings of code belong to two processes.
#pragma once

#include <cstdint>

namespace jitprobe {

/// 0 until the first fork. It changes at each, in the parent and in the child.
uint64_t fork_epoch();

/// For pthread_atfork handlers. Where none runs, the child finds out by itself.
void note_fork();

}  // namespace jitprobe
