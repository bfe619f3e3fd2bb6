// The tables `process` and `thread`, and the tracks.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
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
  void add(const Track& track);

  int64_t id_of(const Track& track) const { return track_ids_[track.index]; }
  /// These two make the track when it is first asked for.
  int64_t track_of(const Thread& thread);
  /// Regions may overlap anything but those of their own name, so each name has a track.
  int64_t region_track_of(const Thread& thread, int64_t name);

  std::vector<Table> tables() const;

 private:
  struct TaskRow {
    int64_t system_id = 0;
    int64_t name = kNone;
    int64_t sort_index = 0;
    int64_t upid = kNone;       ///< of a thread
    int64_t own_track = kNone;  ///< likewise
  };

  struct TrackRow {
    int64_t name = kNone;
    int64_t type = kNone;
    int64_t utid = kNone;
    int64_t upid = kNone;
    int64_t cpu = kNone;
    bool is_counter = false;
  };

  int64_t add_track(const TrackRow& track);
  SqlValue is_main_thread(size_t utid) const;

  StringPool& texts_;
  std::vector<TaskRow> processes_;
  std::vector<TaskRow> threads_;
  std::vector<TrackRow> tracks_;
  std::vector<int64_t> track_ids_;                                ///< by the model's index
  std::map<std::pair<int64_t, int64_t>, int64_t> region_tracks_;  ///< by utid and name
};

}  // namespace jitprobe::trace::sql
