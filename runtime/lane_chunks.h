// Between lanes.cpp, which finds a thread a lane, and lane_chunks.cpp, which finds a lane a chunk.
#pragma once

#include "runtime/lanes.h"

namespace jitprobe {

/// Returns a lane that the thread has already, busy, or null. It makes no system call.
Lane* claim_idle_lane(uintptr_t* mark) noexcept;

/// Says in a chunk that was taken over or taken up again whose records follow, and from when.
void announce_thread(Lane& lane) noexcept;

}  // namespace jitprobe
