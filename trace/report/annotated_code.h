// A listing with hit counts and typical values.
#pragma once

#include <cstddef>
#include <set>

#include "trace/analysis/profile.h"
#include "trace/report/text.h"

namespace jitprobe::trace::report {

uint64_t hits_in(const ProfileData& profile, const Code& code);

/// Adds at most about `max_lines` lines of code, those round the hottest probes. Returns the
/// indices of the sites that it showed.
std::set<uint32_t> add_code(Page& page, const ProfileData& profile, const Code& code,
                            size_t max_lines);

}  // namespace jitprobe::trace::report
