// The recorder's side of runtime/pause.h.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <deque>

#include "runtime/descriptor.h"

namespace jitprobe::places {

/// A process waits for as long as this lives.
struct Pause {
  explicit Pause(int fd) : line(fd) {}

  Descriptor line;
  pid_t pid = 0;
  uint64_t address = 0;
};

class Pauses {
 public:
  /// Has the programs that this one starts pause once their loader has mapped their files.
  Pauses();

  std::deque<Pause> wait(std::chrono::milliseconds longest);

 private:
  Descriptor socket_;
};

}  // namespace jitprobe::places
