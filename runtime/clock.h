// Reading and calibrating a trace's clock. Hit-safe.
#pragma once

#include <cstdint>

#include "runtime/format.h"

namespace jitprobe {

uint64_t monotonic_ns() noexcept;
uint64_t read_ticks(format::Clock clock) noexcept;

/// Adds a sample to the header if one is due at `ticks`. They thin out as the trace gets older.
void sample_clock_if_due(format::FileHeader& header, uint64_t ticks) noexcept;
void sample_clock_now(format::FileHeader& header) noexcept;

}  // namespace jitprobe
