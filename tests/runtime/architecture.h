// All that these tests know of an architecture.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <vector>

namespace jitprobe::test::architecture {

/// The general register that holds a function's first argument.
uint8_t first_argument();

/// `void (uint64_t i, uint64_t end) { do body; while (++i != end); }`, with i left where it came.
std::vector<uint8_t> loop_around(std::vector<uint8_t> body);

/// Raises SIGTRAP after each instruction of this thread, but not of its signal handlers.
void start_stepping();
void stop_stepping();
/// From a handler, for the code that it interrupted.
void stop_stepping(ucontext_t& interrupted);

}  // namespace jitprobe::test::architecture
