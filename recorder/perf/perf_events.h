// One kind of the kernel's perf events, with a buffer for each CPU: an ordinary user can follow
// children in no other way.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "recorder/perf/records.h"
#include "runtime/descriptor.h"

namespace jitprobe::perf {

/// For each CPU, where records are large or many.
size_t large_buffer_size();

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

  /// Opens events of another kind for a thread and what it starts, into the same buffers. They last
  /// until remove() of their key. Returns their ids, and throws if the system refuses.
  std::vector<uint64_t> add(uint64_t key, const perf_event_attr& attributes, pid_t tid);
  void remove(uint64_t key);

  /// Empties the buffers. Each is in time order.
  void drain(const std::function<void(const Record&)>& take);
  /// How many records found a buffer full, so far.
  uint64_t lost() const;

 private:
  using Page = std::unique_ptr<perf_event_mmap_page, std::function<void(perf_event_mmap_page*)>>;

  std::vector<uint64_t> follow(perf_event_attr& attributes, pid_t tid,
                               std::deque<Descriptor>& into);
  bool map_buffers(size_t size);
  std::span<const std::byte> take_from(perf_event_mmap_page& page);

  perf_event_attr attributes_{};
  std::deque<Descriptor> events_;  ///< first ours, by CPU
  std::map<uint64_t, std::deque<Descriptor>> added_;
  uint64_t lost_by_removed_ = 0;
  std::vector<Page> buffers_;
  std::vector<std::byte> copy_;
  uint64_t reported_lost_ = 0;
  bool was_ever_full_ = false;
};

}  // namespace jitprobe::perf
