// The hardware breakpoints of the processes that are followed. They change no byte of a program,
// and end with the recorder.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "recorder/perf/perf_events.h"
#include "recorder/places/hit_log.h"
#include "recorder/places/hit_values.h"
#include "recorder/samples/processes.h"

namespace jitprobe::places {

/// What x86-64 has for each thread. AArch64 has at least two.
inline constexpr size_t kMostBreakpoints = 4;

struct Target {
  const HitValues* values = nullptr;
  std::string name;
  uint64_t address = 0;
  std::shared_ptr<symbols::Routine> announced;  ///< or else it is in this file, or in unnamed code
  std::string path;
  std::string function;  ///< if it has tiers or is compiled again
};

class Breakpoints {
 public:
  Breakpoints(perf::Events& events, HitLog& log) : events_(events), log_(log) {}

  /// The log tells of one that can't be set. `is_late` holds until its process pauses for it.
  void set(pid_t pid, symbols::AddressSpace& space, Target target, bool is_late);
  /// See runtime/pause.h.
  void note_pause(pid_t pid, uint64_t address);
  void note_hit(const perf::Record& hit, sampling::Processes& processes);

  void note_mapping(pid_t pid, const symbols::Mapping& mapping);
  void note_fork(pid_t parent, pid_t child);
  void note_end(pid_t pid);
  void remove_all();

 private:
  struct Breakpoint {
    Target target;
    uint32_t site = 0;
    bool is_late = false;
    std::set<pid_t> processes;  ///< its own, and the forks that have inherited it
    std::vector<uint64_t> events;
    /// A thread that starts while it is being set can get it twice. By tid and CPU, the event whose
    /// hits count.
    std::unordered_map<uint64_t, uint64_t> heard;

    bool is_gone_from(symbols::AddressSpace& space) const {
      return target.announced && space.announced_at(target.address) != target.announced;
    }
  };

  bool make_room(pid_t pid, symbols::AddressSpace& space, const Target& target);
  /// Takes those from a process for which it holds.
  void withdraw(pid_t pid, const std::function<bool(const Breakpoint&)>& is_over);
  void remove(uint64_t key);

  perf::Events& events_;
  HitLog& log_;
  std::map<uint64_t, Breakpoint> all_;  ///< by key, which rises
  std::unordered_map<uint64_t, Breakpoint*> by_event_;
  uint64_t last_key_ = 0;
  std::vector<std::byte> values_;
};

}  // namespace jitprobe::places
