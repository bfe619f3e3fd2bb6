// A listing with each instruction's share of the samples, and the values that it reads.
#pragma once

#include <cstddef>

#include "trace/analysis/profile.h"
#include "trace/report/text.h"

namespace jitprobe::trace::report {

/// Adds at most about `max_lines` lines of code: its hot loop, or else its hottest instructions.
void add_sampled_code(Page& page, const ProfileData& profile, const CodeSamples& sampled,
                      size_t max_lines);

/// The code with the hottest loop, unless one without a loop is far hotter. Null if none has bytes.
const CodeSamples* code_to_show(const ProfileData& profile);

}  // namespace jitprobe::trace::report
