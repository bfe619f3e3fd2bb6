#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>

#include "probes/definitions.h"

namespace jitprobe::trace {

/// Of a Code's `lines`, the one that the byte at `offset` came from. Null if it came from none.
inline const SourceLine* source_line_at(std::span<const SourceLine> lines, uint32_t offset) {
  const auto next = std::ranges::upper_bound(lines, offset, {}, &SourceLine::offset);
  return next == lines.begin() || std::prev(next)->line == 0 ? nullptr : &*std::prev(next);
}

}  // namespace jitprobe::trace
