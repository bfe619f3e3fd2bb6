// Records the context switches of the programs that its maker's thread starts.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "recorder/perf/perf_events.h"
#include "recorder/source.h"

namespace jitprobe {

class SwitchRecorder : public Source {
 public:
  /// Throws if the system forbids it.
  SwitchRecorder();

  uint64_t drain(const Outlet& outlet) override;

  /// How often a thread has left a CPU other than by ending. Ask once the recorder has finished.
  uint64_t switches() const { return switches_; }

 private:
  /// What the kernel told, with `name` only where it is new.
  struct Event {
    format::SwitchRecord record{};  ///< a renaming has no kind
    bool is_renaming = false;
    uint32_t creator_tid = 0;
  };

  void add_pending(const perf::Record& told);
  void handle(const Event& event, std::vector<format::SwitchRecord>& records);

  perf::Events events_;
  std::vector<Event> pending_;
  std::unordered_map<uint32_t, format::TaskName> names_;
  bool has_begun_ = false;
  uint64_t switches_ = 0;
  uint64_t without_room_ = 0;
};

}  // namespace jitprobe
