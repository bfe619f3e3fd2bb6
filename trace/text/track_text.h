// The events that are not hits, as lines like those of HitText.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace {

class TrackText {
 public:
  explicit TrackText(int64_t start_time = 0) : start_time_(start_time) {}

  /// Give it every event, shown or not. Returns the event's name, which for an end is that of its
  /// begin. It is valid until the next call, or the event's own end of life.
  std::string_view follow(const TrackEvent& event);

  void append(std::string& out, const TrackEvent& event, std::string_view name) const;
  void append(std::string& out, int64_t time, const Track& counter, double value) const;
  void append(std::string& out, const ContextSwitch& change) const;
  void append(std::string& out, const Wakeup& wakeup) const;

 private:
  struct OpenSlices {
    std::vector<std::string> names;
    uint64_t too_deep = 0;
  };

  int64_t start_time_;
  std::unordered_map<uint32_t, OpenSlices> open_;  ///< by track
  std::string ended_;
};

}  // namespace jitprobe::trace
