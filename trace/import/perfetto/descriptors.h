// What a trace says of its processes, threads and tracks.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "trace/import/roster.h"

namespace jitprobe::trace::perfetto {

/// Give it all descriptors before asking for a track. Their bytes must outlive it.
class Descriptors {
 public:
  struct Row {
    std::string_view name;
    uint64_t parent = 0;
    const Process* process = nullptr;
    const Thread* thread = nullptr;
    bool is_incremental = false;
    double unit = 1;
    const Track* slices = nullptr;
    const Track* values = nullptr;
  };

  explicit Descriptors(Roster& roster) : roster_(roster) {}

  void add_track(std::string_view descriptor);
  const Process& add_process(std::string_view descriptor);
  const Thread& add_thread(std::string_view descriptor);
  void add_process_tree(std::string_view tree);

  /// A uuid that was never described gives a track of the whole trace.
  const Track& track(uint64_t uuid, bool is_counter);
  const Row& row(uint64_t uuid) { return rows_[uuid]; }

 private:
  Roster& roster_;
  std::unordered_map<uint64_t, Row> rows_;
};

}  // namespace jitprobe::trace::perfetto
