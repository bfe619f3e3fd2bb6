// The tables `process` and `thread`, and the tracks.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/model/tracks.h"
#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

// As in Perfetto, row 0 of both tables is the idle task.
inline int64_t utid_of(const Thread& thread) { return int64_t{thread.index} + 1; }
inline int64_t upid_of(const Process& process) { return int64_t{process.index} + 1; }

class TaskStore {
 public:
  explicit TaskStore(StringPool& texts);

  void add(const Process& process);
  void add(const Thread& thread);
  /// In the order of their indices, which are their ids.
  void add(const Track& track);

  std::vector<Table> tables() const;

 private:
  struct TaskRow {
    int64_t system_id = 0;
    int64_t name = kNone;
    int64_t sort_index = 0;
    int64_t upid = kNone;       ///< of a thread
    int64_t id_digits = kNone;  ///< of an id that no integer of SQL holds
  };

  struct TrackRow {
    int64_t name = kNone;
    int64_t type = kNone;
    int64_t utid = kNone;
    int64_t upid = kNone;
    int64_t cpu = kNone;
    bool is_counter = false;
  };

  int64_t digits_of(const auto& task, uint64_t id);
  SqlValue id_of(const TaskRow& row) const;
  SqlValue is_main_thread(size_t utid) const;

  StringPool& texts_;
  std::vector<TaskRow> processes_;
  std::vector<TaskRow> threads_;
  std::vector<TrackRow> tracks_;
};

}  // namespace jitprobe::trace::sql
