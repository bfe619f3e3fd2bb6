// What a trace's header says of its clock.
#pragma once

#include <cstdint>

#include "runtime/format.h"

namespace jitprobe {

/// Takes the first two samples, so that the rate is known even if the recorder is killed at once.
void start_clock(format::FileHeader& header, format::Clock clock);

/// Samples thin out as the trace gets older.
void sample_clock_if_due(format::FileHeader& header);
void sample_clock(format::FileHeader& header);

/// Roughly.
uint64_t ticks_in(const format::FileHeader& header, uint64_t nanoseconds);
/// For a recent time of CLOCK_MONOTONIC.
uint64_t ticks_at(const format::FileHeader& header, uint64_t time);

}  // namespace jitprobe
