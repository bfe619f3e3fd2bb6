// A whole trace in vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/model/slices/slice.h"

namespace jitprobe::test {

struct LoadedEvent {
  int64_t time = 0;  ///< CLOCK_MONOTONIC, in nanoseconds
  uint64_t pid = 0;
  uint64_t tid = 0;
  std::shared_ptr<const SiteDefinition> site;
  std::vector<std::byte> values;

  /// All its items, as `print` would write them.
  std::string text() const;
  /// The bits of the register or word with this name. Throws if there is none.
  uint64_t value(std::string_view name) const;
};

struct LoadedSlice {
  std::string name;
  std::string track;
  uint32_t track_index = 0;
  uint64_t id = 0;
  std::optional<uint64_t> parent;
  uint32_t depth = 0;
  int64_t start = 0;
  trace::Timing whole;
  trace::SliceEnding ending{};
  size_t events_before_end = 0;
};

struct LoadedCode {
  std::string name;
  uint64_t pid = 0;
  uint64_t address = 0;
  std::string bytes;
  int64_t load_time = 0;
  std::optional<int64_t> release_time;
  std::vector<SitePlacement> sites;
  std::vector<SourceLine> lines;
};

struct LoadedTrace {
  trace::TraceInfo info;
  std::vector<std::shared_ptr<const SiteDefinition>> sites;
  std::vector<LoadedEvent> events;
  std::map<std::string, uint64_t> counts;  ///< by name, over all sites and processes
  std::vector<LoadedSlice> slices;         ///< in the order of ending
  trace::SliceCounts slice_counts;
  std::vector<LoadedCode> code;
  std::map<uint64_t, std::string> thread_names;    ///< by tid
  std::vector<std::pair<int64_t, int64_t>> waits;  ///< for the recorder: from when, until when
  trace::Health health;
  std::vector<std::string> warnings;  ///< empty if nothing was lost and it ended well
};

LoadedTrace load_trace(const std::filesystem::path& path);

/// Reads the bytes as a stream, in pieces of this size.
LoadedTrace parse_trace(std::string_view bytes, size_t piece_size);

}  // namespace jitprobe::test
