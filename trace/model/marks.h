#pragma once

#include <cstdint>
#include <string_view>

namespace jitprobe::trace {

/// The name of a mark that was given none. Empty for most ids.
constexpr std::string_view default_mark_name(uint32_t id) {
  switch (id) {
    case 0x1001: return "START_BENCHMARK";
    case 0x1002: return "STOP_BENCHMARK";
    case 0x1003: return "START_ROI";
    case 0x1004: return "STOP_ROI";
    default: return {};
  }
}

}  // namespace jitprobe::trace
