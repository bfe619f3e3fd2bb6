// What the packets of one writer leave for its later ones.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trace/model/tasks.h"

namespace jitprobe::trace::perfetto {

/// By InternedData's fields.
enum class Table : uint8_t { categories = 1, names = 2, keys = 3, locations = 4, strings = 29 };

struct Sequence {
  /// The text, or for a location its whole message. Empty if it was never interned.
  std::string_view find(Table table, uint64_t id) const {
    const auto entry = interned.find({table, id});
    return entry != interned.end() ? entry->second : std::string_view();
  }

  bool is_intact = false;  ///< it was cleared, and no packets were lost since
  std::map<std::pair<Table, uint64_t>, std::string_view> interned;
  uint32_t clock = 0;
  uint64_t track = 0;
  std::vector<uint64_t> counters;
  std::vector<uint64_t> real_counters;
  std::unordered_map<uint64_t, double> totals;  ///< of incremental counters, by uuid

  // Old traces have these in place of a track and of timestamps.
  const Thread* thread = nullptr;
  uint64_t microseconds = 0;
};

}  // namespace jitprobe::trace::perfetto
