#pragma once

#include <cstdint>

namespace jitprobe::aarch64 {

inline constexpr int32_t kInstructionSize = 4;

/// From a site's pc to one of its anchors.
int32_t start_of_anchor(uint32_t anchor);

}  // namespace jitprobe::aarch64
