// A slice, as every reader gets it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "trace/model/sink.h"
#include "trace/model/times.h"

namespace jitprobe::trace {

/// Begins that never end must not use up memory.
inline constexpr size_t kMaxSliceDepth = size_t{1} << 20;

enum class SliceKind : uint8_t { probe, function, region, event };

constexpr std::string_view category_of(SliceKind kind) {
  if (kind == SliceKind::probe) return "probe";
  return kind == SliceKind::function ? "function" : "region";
}

enum class SliceEnding : uint8_t {
  never,      ///< it is open, or still ran when the trace ended
  normal,     ///< by its own end
  unwound,    ///< by a trap, an exception or a longjmp
  abandoned,  ///< its end never came, so it has no time
};

/// The slices of a track nest.
struct Slice {
  uint64_t id;          ///< counts from 0, in the order of beginning
  const Slice* parent;  ///< on the same track. A region has none
  const Track* track;
  const Site* site;  ///< that began it, or null for an event
  std::string_view name;
  int64_t start;
  uint32_t depth;
  SliceKind kind;
  SliceEnding ending;
  /// Once it has ended, or else up to the trace's last event.
  Timing whole;
  Timing in_children;
  mutable uint64_t note;  ///< for a reader to use
};

/// What a hit or an event has done. It is valid until the next.
struct SliceStep {
  std::span<const Slice* const> ended;  ///< the innermost first
  /// After those. An instant, and one that is abandoned, have their ending already.
  const Slice* begun = nullptr;
  /// It has closed nothing and was not meant to: a key, or the end of a begin that was skipped.
  bool is_idle = false;
};

struct SliceCounts {
  uint64_t unwound = 0;
  uint64_t never_ended = 0;
  uint64_t abandoned = 0;    ///< of those
  uint64_t never_begun = 0;  ///< ends that matched nothing
  uint64_t too_deep = 0;     ///< begins that made no slice, past kMaxSliceDepth
};

}  // namespace jitprobe::trace
