// What probes cost on this machine, so that readers can take it out of the times that they show.
//
// A shape itself can't be run here: it may read anything, or call back. A twin that stores as much
// runs in its place, into a lane that belongs to no trace. Call these under the registry's lock.
#pragma once

#include <atomic>
#include <cstdint>

#include "probes/shape.h"

namespace jitprobe {

/// What a callback costs beside its own work. It is set once a shape that calls back is measured.
extern std::atomic<uint64_t> callback_overhead_ps;

/// Shapes that are alike are measured once.
ProbeCost cost_of(const Shape& shape);

/// Of a count that is one instruction, in picoseconds.
uint64_t cost_of_increment(bool is_atomic);

}  // namespace jitprobe
