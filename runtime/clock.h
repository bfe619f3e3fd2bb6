// Reading a trace's clock. Hit-safe.
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe {

/// What this process's time namespace adds to CLOCK_MONOTONIC.
extern std::atomic<int64_t> time_namespace_offset_ns;

/// Without that offset, so that all processes agree.
uint64_t monotonic_ns() noexcept;
uint64_t read_ticks(format::Clock clock) noexcept;
/// As a stub does, and so perhaps ahead of the instructions before.
uint64_t read_ticks_early(format::Clock clock) noexcept;

}  // namespace jitprobe
