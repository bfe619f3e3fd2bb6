// The first pass over an htrace file. The file is sections of records, each from one plugin of the
// profiler; the ftrace plugin's records hold batches of one CPU's events, and tables of names.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/import/importer.h"

namespace jitprobe::trace::htrace {

inline constexpr std::string_view kMagic = "OHOSPROF";
inline constexpr uint32_t kMaxRecordSize = uint32_t{256} << 20;

/// In a batch, the tag of each event; in an event, that of its time.
inline constexpr uint32_t kEventTag = 2;
inline constexpr uint32_t kTimeTag = 1;

struct Batch {
  uint64_t first_time = UINT64_MAX;
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t cpu = 0;
};

/// Read at one moment. They are zero in older files.
struct Clocks {
  uint64_t boottime = 0;
  uint64_t realtime = 0;
  uint64_t monotonic = 0;
};

struct Index {
  std::vector<Batch> batches;
  std::unordered_map<uint32_t, std::string> thread_names;
  std::map<uint64_t, std::string> symbols;  ///< by address
  std::string trace_clock = "boot";
  Clocks clocks;
};

Index read_index(const RandomAccess& file, Health& health);

}  // namespace jitprobe::trace::htrace
