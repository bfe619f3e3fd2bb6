// What a trace lacks, and how its recording ended.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format.h"

namespace jitprobe::trace {

/// The named counters. All are zero for a sound trace.
enum class Stat : uint8_t {
  overwritten_events,
  dropped_events,
  dropped_definitions,
  dropped_chunks,
  overwritten_switches,
  lost_switches,
  overwritten_samples,
  lost_samples,
  unusable_symbols,
  lost_pages,
  undefined_events,
  undefined_counters,
  damaged_events,
  damaged_chunks,
  damaged_definitions,
  missing_bytes,
  clamped_times,
  uncalibrated_clocks,
};
inline constexpr size_t kStatCount = static_cast<size_t>(Stat::uncalibrated_clocks) + 1;

std::string_view name_of(Stat stat);

inline constexpr size_t kMaxSkippedNames = 1000;

struct Health {
  uint64_t events = 0;     ///< those that the trace holds
  uint64_t samples = 0;    ///< likewise
  uint64_t waited_ns = 0;  ///< by all threads, for the recorder
  format::Ending ending = format::Ending::closed;
  uint32_t ending_code = 0;
  uint32_t growth_error = 0;              ///< an errno value
  std::vector<std::string> loss_reports;  ///< in the program's own words, not escaped
  std::vector<std::string> notes;         ///< further warnings, safe for a terminal
  std::array<uint64_t, kStatCount> stats{};
  /// What another tool's trace holds and the model does not, by a name such as "unknown_events".
  std::map<std::string, uint64_t, std::less<>> skipped;
  bool is_outlived = false;  ///< some process may yet record, or did after this copy was made
  bool cut_off = false;      ///< the file stops short, by an unknown number of bytes

  /// Past kMaxSkippedNames, new names count as "others".
  void skip(std::string_view name, uint64_t count = 1);
  uint64_t& operator[](Stat stat) { return stats[static_cast<size_t>(stat)]; }
  uint64_t operator[](Stat stat) const { return stats[static_cast<size_t>(stat)]; }
};

/// All that a reader of the trace must be told, one line each and safe for a terminal.
std::vector<std::string> warnings(const Health& health);

/// "1 event", "12,345 events". In `noun`, "(s)" or "(es)" stands for the plural's ending.
std::string quantity(uint64_t count, std::string_view noun);

}  // namespace jitprobe::trace
