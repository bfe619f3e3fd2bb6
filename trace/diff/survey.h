// What must be known of a whole trace before its events are compared.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace::diff {

struct Survey {
  /// Without `with_threads` it is far quicker, and has no ranks.
  static Survey of(const std::filesystem::path& path, bool with_threads);

  TraceInfo info;
  Health health;
  size_t processes = 0;
  /// By Thread::index, its place in the order of creation, among those that have hits.
  std::vector<uint32_t> ranks;
  uint32_t threads = 0;
  std::set<uint64_t> tags;
  std::set<std::string> tagged_names;
};

/// Whether it may lack events, other than the oldest of a ring.
bool has_lost_events(const Health& health);

}  // namespace jitprobe::trace::diff
