// One screen that says where the time goes, which path is hot, and what was in the registers.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "trace/analysis/profile.h"

namespace jitprobe::trace::report {

struct Options {
  size_t rows = 5;  ///< of each table
  bool colour = false;
};

/// It is safe for a terminal, as are the two below.
std::string summary(const ProfileData& profile, const Health& health, const Options& options);

/// Whole listings of the code that is wanted. Empty if none is.
std::string listings(const ProfileData& profile, const std::function<bool(const Code&)>& wanted,
                     const Options& options);

/// What makes the profile less than exact, beyond the trace's own warnings.
std::vector<std::string> caveats(const ProfileData& profile);

}  // namespace jitprobe::trace::report
