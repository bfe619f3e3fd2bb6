#include "recorder/perf/perf_events.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <ctime>
#include <fstream>

namespace jitprobe::perf {
namespace {

constexpr size_t kSmallestBuffer = 64 << 10;
/// More than a record has beside a stack's copy, with the report of loss before it.
constexpr size_t kLargestWrite = 8 << 10;
constexpr uint64_t kFormatLost = 1 << 4;  // PERF_FORMAT_LOST, since Linux 6.0

int cpu_count() { return static_cast<int>(sysconf(_SC_NPROCESSORS_CONF)); }

std::string way_out(int error, bool is_own) {
  if (error == ENOSPC) return "; a debugger may have taken the breakpoints";
  if (error == EMFILE) return "; raise ulimit -n";
  if (error != EACCES && error != EPERM && error != ENOSYS) return "";
  int level = 0;
  std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> level;
  if (!is_own) return "; the process must be this user's, and not setuid";
  if (level > 2) {
    return fmt::format(
        "; kernel.perf_event_paranoid is {}, so run `sudo sysctl kernel.perf_event_paranoid=2`",
        level);
  }
  return "; allow the call in the container, as with Docker's `--cap-add PERFMON`";
}

perf_event_attr completed(perf_event_attr attributes) {
  attributes.size = sizeof attributes;
  attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
  attributes.read_format = kFormatLost;
  attributes.sample_id_all = attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.inherit = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

/// Returns -1 if the thread has gone.
int open_event(perf_event_attr& attributes, pid_t tid, int cpu, std::deque<Descriptor>& into) {
  // Ours stays off. The copy that a child inherits comes on when it executes its program.
  attributes.disabled = 1;
  attributes.enable_on_exec = tid == 0 ? 1 : 0;
  const auto call = [&] {
    return static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC));
  };
  int fd = call();
  if (fd < 0 && errno == EINVAL && std::exchange(attributes.read_format, 0) != 0) fd = call();
  if (fd >= 0) return into.emplace_back(fd).get();
  const int error = errno;
  if (error == ESRCH) return -1;
  throw Exception(
      fmt::format("perf_event_open: {}{}", std::strerror(error), way_out(error, tid == 0)));
}

uint64_t lost_by(const std::deque<Descriptor>& events) {
  uint64_t counted = 0;
  for (const Descriptor& event : events) {
    std::array<uint64_t, 2> value_and_lost{};
    if (read(event.get(), &value_and_lost, sizeof value_and_lost) > 0) counted += value_and_lost[1];
  }
  return counted;
}

}  // namespace

size_t large_buffer_size() {
  return std::bit_floor(std::clamp<size_t>((16 << 20) / cpu_count(), 512 << 10, 2 << 20));
}

Events::Events(const Describe& describe, size_t buffer_size) {
  for (size_t size = buffer_size; size >= kSmallestBuffer; size /= 2) {
    buffers_.clear();
    events_.clear();
    attributes_ = completed(describe(size));
    attributes_.task = attributes_.comm = attributes_.comm_exec = 1;
    for (int cpu = 0; cpu < cpu_count(); ++cpu) open_event(attributes_, 0, cpu, events_);
    if (map_buffers(size)) return;
  }
  throw Exception(fmt::format("no buffer for them: {}; raise ulimit -l", std::strerror(errno)));
}

bool Events::map_buffers(size_t size) {
  size += getpagesize();
  for (const Descriptor& event : events_) {
    void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (mapping == MAP_FAILED) return false;
    buffers_.emplace_back(static_cast<perf_event_mmap_page*>(mapping),
                          [size](perf_event_mmap_page* page) { munmap(page, size); });
  }
  return true;
}

std::vector<uint64_t> Events::follow(perf_event_attr& attributes, pid_t tid,
                                     std::deque<Descriptor>& into) {
  std::vector<uint64_t> ids(buffers_.size());
  for (int cpu = 0; cpu < std::ssize(buffers_); ++cpu) {
    const int fd = open_event(attributes, tid, cpu, into);
    if (fd < 0) return {ids.begin(), ids.begin() + cpu};
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events_[cpu].get()) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &ids[cpu]) != 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0) {
      throw Exception(fmt::format("can't follow thread {}: {}", tid, std::strerror(errno)));
    }
  }
  return ids;
}

bool Events::attach(pid_t tid) { return !follow(attributes_, tid, events_).empty(); }

std::vector<uint64_t> Events::add(uint64_t key, const perf_event_attr& attributes, pid_t tid) {
  perf_event_attr whole = completed(attributes);
  return follow(whole, tid, added_[key]);
}

void Events::remove(uint64_t key) {
  if (was_ever_full_) lost_by_removed_ += lost_by(added_[key]);
  added_.erase(key);
}

std::span<const std::byte> Events::take_from(perf_event_mmap_page& page) {
  const uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
  const size_t size = head - page.data_tail;
  const std::span ring(reinterpret_cast<const std::byte*>(&page) + page.data_offset,
                       page.data_size);
  const auto to_end = ring.subspan(page.data_tail % ring.size());
  const auto first_part = to_end.first(std::min(size, to_end.size()));
  const auto wrapped_part = ring.first(size - first_part.size());
  copy_.assign(first_part.begin(), first_part.end());
  copy_.insert(copy_.end(), wrapped_part.begin(), wrapped_part.end());
  const uint64_t tail = std::atomic_ref(page.data_tail).exchange(head);
  was_ever_full_ |=
      std::atomic_ref(page.data_head) - tail + kLargestWrite + attributes_.sample_stack_user >
      ring.size();
  return copy_;
}

void Events::drain(const std::function<void(const Record&)>& take) {
  for (const Page& page : buffers_) {
    for (Fields all(take_from(*page)); !all.rest().empty();) {
      Record record = {all.take<perf_event_header>()};
      Fields fields(all.bytes(record.header.size - sizeof record.header));
      // The id starts a sample, and ends any other record.
      const bool is_sample = record.header.type == PERF_RECORD_SAMPLE;
      if (!is_sample) record.body = fields.bytes(fields.rest().size() - sizeof record.id);
      record.id = fields.take<RecordId>();
      if (is_sample) record.body = fields.rest();
      if (record.header.type == PERF_RECORD_LOST) {
        reported_lost_ += Fields(record.body).take<std::array<uint64_t, 2>>()[1];
      } else {
        take(record);
      }
    }
  }
}

// PERF_RECORD_LOST comes only with the next record that fits, and there may be none.
uint64_t Events::lost() const {
  if (!was_ever_full_) return reported_lost_;
  if (attributes_.read_format == 0) return std::max<uint64_t>(reported_lost_, 1);
  uint64_t counted = lost_by_removed_ + lost_by(events_);
  for (const auto& [key, events] : added_) counted += lost_by(events);
  return std::max(counted, reported_lost_);
}

}  // namespace jitprobe::perf
