// Events that name themselves, as most other tools write them: slices, instants and counters.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "trace/model/tasks.h"

namespace jitprobe::trace {

/// One row of a timeline. It belongs to a thread, a process, a CPU or, with none, the whole trace.
struct Track {
  uint32_t index = 0;
  bool is_counter = false;
  const Process* process = nullptr;
  const Thread* thread = nullptr;
  std::optional<uint32_t> cpu;
  std::string name;  ///< empty for a thread's own track, which also holds its probes' slices
  bool holds_regions = false;
};

inline bool is_threads_own(const Track& track) {
  return track.thread != nullptr && track.name.empty() && !track.is_counter;
}

struct Argument {
  std::string_view key;  ///< flat, as Perfetto's `args` table has it: "args.data.frames[0].url"
  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string_view> value;
};

/// Joins a slice to the last one that had the same id.
struct Flow {
  uint64_t id = 0;
  bool ends = false;  ///< the id is free for another flow afterwards
};

enum class Phase : uint8_t { begin, end, instant };

/// An end closes the innermost open slice of its track, and adds its arguments to it.
struct TrackEvent {
  int64_t time = 0;
  Phase phase = Phase::instant;
  const Track* track = nullptr;
  std::string_view name;
  std::string_view category;
  std::span<const Argument> arguments;
  std::span<const Flow> flows;
};

}  // namespace jitprobe::trace
