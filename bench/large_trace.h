// Large traces for the rows that read them, and what a command costs on one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace jitprobe::bench {

enum class Shape : uint8_t {
  snapshots,  ///< of two registers: one that never repeats, and one that never changes
  marks,      ///< the smallest events that have a time
  slices,     ///< two events each, under four names
};

/// The rows that record so many snapshots in a tight loop, in ns for each event.
inline constexpr const char* kRecord10M = "read/record/10M";
inline constexpr const char* kRecord100M = "read/record/100M";

/// Records a new trace. Returns the nanoseconds that each event took.
double record_trace(const std::filesystem::path& path, Shape shape, uint64_t events);

/// Recorded at the first call, and removed when the program ends.
const std::filesystem::path& large_trace(Shape shape, uint64_t events);

struct CommandCost {
  double nanoseconds;
  double peak_megabytes;  ///< resident
};

/// Runs a command and discards its output. Throws if it fails.
/// Files among the arguments are in the page cache by then.
CommandCost cost_of(const std::vector<std::string>& arguments);
/// Likewise `jitprobe` with these arguments.
CommandCost cost_of_jitprobe(std::vector<std::string> arguments);

}  // namespace jitprobe::bench
