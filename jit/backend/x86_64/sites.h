#pragma once

#include <cstdint>

namespace jitprobe::x86_64 {

/// From a site's pc to the end of one of its anchors, whose last 32 bits lead on to the label.
int32_t end_of_anchor(uint32_t anchor);

}  // namespace jitprobe::x86_64
