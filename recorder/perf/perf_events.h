// One kind of the kernel's perf events, with a buffer for each CPU: an ordinary user can follow
// children in no other way.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "recorder/perf/records.h"
#include "runtime/descriptor.h"

namespace jitprobe::perf {

/// Covers each program that the calling thread starts from now on, with its threads and children.
class Events {
 public:
  /// What to record into buffers of this size, beside forks, exits and names.
  using Describe = std::function<perf_event_attr(size_t buffer_size)>;

  /// All of a user's buffers share one allowance, so it may take less than `buffer_size`. Throws,
  /// and names the setting to change, if the system forbids it.
  Events(const Describe& describe, size_t buffer_size);

  /// Also covers a running thread, and what it starts. False if it has gone.
  bool attach(pid_t tid);

  /// Empties the buffers. Each is in time order.
  void drain(const std::function<void(const Record&)>& take);
  /// How many records found a buffer full, so far.
  uint64_t lost() const;

 private:
  using Page = std::unique_ptr<perf_event_mmap_page, std::function<void(perf_event_mmap_page*)>>;

  int open(pid_t tid, int cpu);
  bool map_buffers(size_t size);
  std::span<const std::byte> take_from(perf_event_mmap_page& page);

  perf_event_attr attributes_{};
  std::deque<Descriptor> events_;  ///< first ours, by CPU
  std::vector<Page> buffers_;
  std::vector<std::byte> copy_;
  uint64_t reported_lost_ = 0;
  bool was_ever_full_ = false;
};

}  // namespace jitprobe::perf
