// A trace may say a long text once and have many events refer to it. Each use costs time and
// memory, so a small file could take any amount of both.
#pragma once

#include <cstdint>

namespace jitprobe::trace {

class TextBudget {
 public:
  /// For bytes of the trace. Count whole records, so that it is the same however they were cut.
  void earn(uint64_t bytes) { left_ += bytes * kMaxGrowth; }

  /// For each use of a text. Refuses the trace if there is not that much left.
  void spend(uint64_t bytes) {
    if (bytes > left_) refuse();
    left_ -= bytes;
  }

 private:
  static constexpr uint64_t kFreeMebibytes = 128;
  static constexpr uint64_t kMaxGrowth = 200;

  [[noreturn]] static void refuse();

  uint64_t left_ = kFreeMebibytes << 20;
};

}  // namespace jitprobe::trace
