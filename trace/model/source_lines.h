#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>

#include "trace/model/sink.h"

namespace jitprobe::trace {

/// Of a Code's `lines`, the one that the byte at `offset` came from. Null if it came from none.
inline const SourceLine* source_line_at(std::span<const SourceLine> lines, uint32_t offset) {
  const auto next = std::ranges::upper_bound(lines, offset, {}, &SourceLine::offset);
  return next == lines.begin() || std::prev(next)->line == 0 ? nullptr : &*std::prev(next);
}

/// Only code that some sample was in has its lines.
inline const SourceLine* source_line_of(const Frame& frame) {
  const Code* code = frame.symbol->code;
  return code != nullptr ? source_line_at(code->lines, frame.offset) : nullptr;
}

}  // namespace jitprobe::trace
