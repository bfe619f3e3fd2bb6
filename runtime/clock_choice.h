#pragma once

#include <string_view>

#include "runtime/format.h"

namespace jitprobe {

/// The CPU's counter where it can be trusted, else CLOCK_MONOTONIC. JITPROBE_CLOCK has the
/// last word.
format::Clock choose_clock();

/// `clock_sources` is the kernel's list of those that it still trusts, or empty if unknown.
format::Clock choose_clock(bool counter_is_invariant, std::string_view clock_sources);

/// Sets time_namespace_offset_ns.
void note_time_namespace();

}  // namespace jitprobe
