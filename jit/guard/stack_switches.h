// Slices that pair by their frames need to know when a thread goes on in another stack.
#pragma once

#include <ucontext.h>

#include <cstdint>

#include "runtime/recording.h"

namespace jitprobe {

/// Both under the registry's lock. From the first on, the switches are recorded.
void watch_stack_switches();
void define_stack_switches(Recording& recording);

/// Call it before swapcontext, with the stack pointer that this will save.
void note_stack_switch(uint64_t from, const ucontext_t* to) noexcept;

}  // namespace jitprobe
