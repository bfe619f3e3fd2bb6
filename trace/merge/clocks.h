// How the times of one trace become those of another.
#pragma once

#include <cstdint>

#include "trace/model/sink.h"

namespace jitprobe::trace {

struct Alignment {
  enum class Basis : uint8_t {
    same_boot,   ///< exact
    wall_clock,  ///< as exact as the two machines' dates
    assumed,     ///< a trace does not name its clock or its boot, so its events must bear this out
  };

  int64_t offset = 0;  ///< to add to the trace's times
  Basis basis = Basis::assumed;
};

/// True if the trace says how its clocks relate to each other and to the date.
inline bool knows_clocks(const TraceInfo& info) {
  return info.clock != Clock::unknown && info.realtime_offset != 0;
}

Alignment align(const TraceInfo& trace, const TraceInfo& reference);

}  // namespace jitprobe::trace
