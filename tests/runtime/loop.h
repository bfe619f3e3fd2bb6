// Generated code for the tests: a loop around probes.
#pragma once

#include <jitprobe/probe.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace jitprobe::test {

/// Records the loop's index as "i", followed by `padding` random bytes, which are the same each
/// time.
Probe snapshot(std::string name, uint32_t padding = 0);
Probe count(std::string name);
Probe callback(Callback function);

class Loop {
 public:
  explicit Loop(const std::vector<Probe>& probes);
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Hits each probe `hits` times, with an index that counts from `first`.
  void run(uint64_t hits, uint64_t first = 0) const {
    reinterpret_cast<void (*)(uint64_t, uint64_t)>(code_)(first, first + hits);
  }

 private:
  void* code_;
  size_t size_;
};

}  // namespace jitprobe::test
