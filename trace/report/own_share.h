// What the report says of the time that was jitprobe's.
#pragma once

#include <string>
#include <vector>

#include "trace/analysis/profile.h"

namespace jitprobe::trace::report {

/// No line, if no thread has two timed hits.
std::vector<std::string> own_share(const ProfileData& profile, const Health& health);

}  // namespace jitprobe::trace::report
