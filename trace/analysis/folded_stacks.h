// The input of flame graph tools: a line such as "compile;parse 1500" for each stack.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "trace/analysis/profile.h"

namespace jitprobe::trace {

/// What the stacks are made of: the first of these that the trace has.
enum class Folding : uint8_t {
  samples,      ///< their time, in nanoseconds. The profile must have kept their stacks
  slices,       ///< self time, in nanoseconds
  transitions,  ///< "from;to", in nanoseconds
  hits,         ///< "code;probe"
};

Folding fold_stacks(const ProfileData& profile, const std::function<void(std::string_view)>& write);

}  // namespace jitprobe::trace
