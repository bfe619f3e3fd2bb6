// The kernel's records of context switches on one CPU.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/format.h"

namespace jitprobe {

/// Covers each program that the calling thread starts from now on, with all its threads and
/// children. An ordinary user can have that only with a buffer for each CPU.
class PerfBuffer {
 public:
  /// What the kernel told, with `name` only where it is new.
  struct Event {
    format::SwitchRecord record{};  ///< a renaming has no kind
    bool is_renaming = false;
    uint32_t creator_tid = 0;
  };

  /// Throws if the system forbids it.
  explicit PerfBuffer(int cpu);
  ~PerfBuffer();
  PerfBuffer(const PerfBuffer&) = delete;
  PerfBuffer& operator=(const PerfBuffer&) = delete;

  /// Empties the buffer into `events`, in time order.
  void drain(std::vector<Event>& events);
  /// How many records found the buffer full, so far.
  uint64_t lost() const;

 private:
  void map();
  void decode(std::span<const std::byte> bytes, std::vector<Event>& events);

  int fd_ = -1;
  perf_event_mmap_page* page_ = nullptr;
  size_t mapped_size_ = 0;
  std::vector<std::byte> copy_;
  uint64_t reported_lost_ = 0;
  bool was_full_ = false;
};

}  // namespace jitprobe
