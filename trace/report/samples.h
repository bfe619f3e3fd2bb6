// What the report says of samples.
#pragma once

#include <cstddef>
#include <string>

#include "trace/analysis/profile.h"
#include "trace/report/text.h"

namespace jitprobe::trace::report {

/// "2,000 samples, for 2.00 s of running, on 3 threads"
std::string samples_headline(const ProfileData& profile);

/// The shares of the kinds of code, the hot functions and the hottest loop. Nothing without
/// samples.
void add_samples(Page& page, const ProfileData& profile, size_t rows);

}  // namespace jitprobe::trace::report
