// The processes, threads and tracks of another tool's trace. Each is made when first asked for.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "trace/import/text_budget.h"
#include "trace/model/sink.h"

namespace jitprobe::trace {

/// Asks for a track. Keys that are equal give the same one.
struct TrackKey {
  bool is_counter = false;
  const Process* process = nullptr;  ///< may be left out if there is a thread
  const Thread* thread = nullptr;
  std::optional<uint32_t> cpu;
  std::string_view name;
  uint64_t id = 0;    ///< tells apart tracks that are otherwise alike
  uint32_t lane = 0;  ///< above 0 for the further rows of slices that overlap
};

class Roster {
 public:
  const Process& process(uint64_t pid);
  /// A thread of that id whose process was not known joins this one.
  const Thread& thread(uint64_t pid, uint64_t tid);
  /// The thread that last had this id, in whatever process.
  const Thread& thread(uint64_t tid);
  /// A new one, which the two above never return.
  Thread& add_thread(const Process* process, uint64_t tid);
  const Track& track(const TrackKey& key);
  /// The thread's own track.
  const Track& track(const Thread& thread);
  const Track& track_at(uint32_t index) const { return tracks_[index]; }

  // Names may come at any time, and the last one wins.
  void set_name(const Process& process, std::string_view name);
  void set_name(const Thread& thread, std::string_view name);
  void set_id_signed(const Process& process);
  void set_id_signed(const Thread& thread);
  void set_sort_index(const Process& process, int32_t index);
  void set_sort_index(const Thread& thread, int32_t index);

  /// Names and events that pass through here are paid for. An importer pays for its own copies.
  TextBudget& budget() { return budget_; }

 protected:
  /// Tells the sink of all there is, and from then on of each change.
  void announce_to(Sink& sink);

 private:
  using Place = std::tuple<bool, const Process*, const Thread*, std::optional<uint32_t>, uint64_t,
                           uint32_t, std::string_view>;

  void announce(const Process& process);
  void announce(const Thread& thread);

  TextBudget budget_;
  Sink* listener_ = nullptr;
  std::deque<Process> processes_;
  std::deque<Thread> threads_;
  std::deque<Track> tracks_;
  std::deque<const Track*> own_tracks_;  ///< by thread
  std::unordered_map<uint64_t, Process*> by_pid_;
  std::unordered_map<uint64_t, Thread*> by_tid_;
  std::map<std::pair<uint64_t, uint64_t>, Thread*> by_pid_and_tid_;
  std::map<Place, const Track*> by_place_;
};

}  // namespace jitprobe::trace
