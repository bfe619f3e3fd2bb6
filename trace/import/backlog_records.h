// How a Backlog keeps its events.
#pragma once

#include <cstdint>
#include <deque>

namespace jitprobe::trace::backlog {

enum class Kind : uint8_t { plain, complete, async, flow, counter, context_switch, wakeup, kernel };

/// As a duration, it is longer than any.
inline constexpr uint64_t kUnpaired = UINT64_MAX;

struct Record {
  /// The duration of a complete slice, or the id of an async one. Once they are paired, a plain
  /// begin has its duration here, and an end the number of its begin's record.
  uint64_t value = 0;
  uint32_t track = 0;
  uint32_t name = 0;
  uint32_t category = 0;
  uint32_t first_detail = 0;
  uint32_t details = 0;
  Kind kind = Kind::plain;
  uint8_t phase = 0;  ///< a Phase or a FlowPoint
};
using Records = std::deque<Record>;

struct Entry {
  int64_t time;
  uint32_t record;
};

}  // namespace jitprobe::trace::backlog
