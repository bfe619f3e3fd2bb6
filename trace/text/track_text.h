// The events that are not hits, as lines like those of HitText.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/model/sink.h"

namespace jitprobe::trace {

class TrackText {
 public:
  explicit TrackText(int64_t start_time = 0) : start_time_(start_time) {}

  /// `name` is that of the slice, also for an end.
  void append(std::string& out, const TrackEvent& event, std::string_view name) const;
  void append(std::string& out, int64_t time, const Track& counter, double value) const;
  void append(std::string& out, const ContextSwitch& change) const;
  void append(std::string& out, const Wakeup& wakeup) const;
  void append(std::string& out, const Sample& sample) const;

 private:
  int64_t start_time_;
};

}  // namespace jitprobe::trace
