// Records the context switches of the programs that its maker's thread starts.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "recorder/source.h"
#include "recorder/switches/perf_buffer.h"

namespace jitprobe {

class SwitchRecorder : public Source {
 public:
  /// Throws if the system forbids it.
  SwitchRecorder();

  void drain(const Outlet& outlet) override;

  /// How often a thread has left a CPU other than by ending. Ask once the recorder has finished.
  uint64_t switches() const { return switches_; }

 private:
  void handle(const PerfBuffer::Event& event, std::vector<format::SwitchRecord>& records);

  std::deque<PerfBuffer> buffers_;
  std::vector<PerfBuffer::Event> pending_;
  std::unordered_map<uint32_t, format::TaskName> names_;
  bool has_begun_ = false;
  uint64_t switches_ = 0;
  uint64_t without_room_ = 0;
};

}  // namespace jitprobe
