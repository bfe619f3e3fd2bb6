#include "recorder/switches/perf_buffer.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>

namespace jitprobe {
namespace {

using format::SwitchKind;

/// With its first page, this is what perf_event_mlock_kb allows for each CPU by default.
constexpr size_t kBufferSize = 512 << 10;
/// More than a record of ours and the report of loss before it.
constexpr size_t kLargestWrite = 128;
constexpr uint64_t kFormatLost = 1 << 4;  // PERF_FORMAT_LOST, since Linux 6.0

/// It ends every record.
struct SampleId {
  uint32_t pid;
  uint32_t tid;
  uint64_t time;
  uint32_t cpu;
  uint32_t reserved;
};

struct TaskBody {
  uint32_t pid;
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t parent_tid;
};

template <typename T>
T first_of(std::span<const std::byte> bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

int open_event(int cpu, uint64_t read_format) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attributes.sample_id_all = 1;
  attributes.read_format = read_format;
  attributes.context_switch = attributes.task = attributes.comm = 1;
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  // Ours stays off. The copy that a child inherits comes on when it executes its program.
  attributes.disabled = attributes.inherit = attributes.enable_on_exec = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

PerfBuffer::PerfBuffer(int cpu) : fd_(open_event(cpu, kFormatLost)) {
  if (fd_ < 0 && errno == EINVAL) fd_ = open_event(cpu, 0);
  if (fd_ < 0) {
    const bool forbidden = errno == EACCES || errno == EPERM;
    throw Exception(fmt::format("perf_event_open: {}{}", std::strerror(errno),
                                forbidden ? " (kernel.perf_event_paranoid must be 2 or less, and a "
                                            "container must allow the call)"
                                          : ""));
  }
  map();
}

// All of a user's buffers share one allowance, so a second recording may have to take less.
void PerfBuffer::map() {
  const auto page_size = static_cast<size_t>(getpagesize());
  for (size_t size = kBufferSize; size >= kBufferSize / 2; size /= 2) {
    mapped_size_ = page_size + size;
    void* mapping = mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_SHARED, fd_, 0);
    if (mapping == MAP_FAILED) continue;
    page_ = static_cast<perf_event_mmap_page*>(mapping);
    return;
  }
  const int error = errno;
  close(fd_);
  throw Exception(fmt::format("no buffer for them: {} (raise ulimit -l)", std::strerror(error)));
}

PerfBuffer::~PerfBuffer() {
  munmap(page_, mapped_size_);
  close(fd_);
}

void PerfBuffer::drain(std::vector<Event>& events) {
  const uint64_t head = std::atomic_ref(page_->data_head).load(std::memory_order_acquire);
  const size_t size = head - page_->data_tail;
  if (size == 0) return;
  const std::span ring(reinterpret_cast<const std::byte*>(page_) + page_->data_offset,
                       page_->data_size);
  const auto to_end = ring.subspan(page_->data_tail % ring.size());
  const auto first_part = to_end.first(std::min(size, to_end.size()));
  const auto wrapped_part = ring.first(size - first_part.size());
  copy_.assign(first_part.begin(), first_part.end());
  copy_.insert(copy_.end(), wrapped_part.begin(), wrapped_part.end());
  std::atomic_ref(page_->data_tail).store(head, std::memory_order_release);
  was_full_ = size + kLargestWrite > ring.size();

  for (std::span<const std::byte> rest = copy_; !rest.empty();) {
    const size_t record_size = first_of<perf_event_header>(rest).size;
    decode(rest.first(record_size), events);
    rest = rest.subspan(record_size);
  }
}

void PerfBuffer::decode(std::span<const std::byte> bytes, std::vector<Event>& events) {
  const auto header = first_of<perf_event_header>(bytes);
  const auto body = bytes.first(bytes.size() - sizeof(SampleId)).subspan(sizeof header);
  const auto id = first_of<SampleId>(bytes.last(sizeof(SampleId)));
  Event event = {{.monotonic_ns = id.time, .pid = id.pid, .tid = id.tid, .cpu = id.cpu}};
  format::SwitchRecord& record = event.record;
  switch (header.type) {
    case PERF_RECORD_SWITCH:
      record.kind = SwitchKind::in;
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) record.kind = SwitchKind::blocked;
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0) {
        record.kind = SwitchKind::preempted;
      }
      break;
    case PERF_RECORD_EXIT: record.kind = SwitchKind::exited; break;
    case PERF_RECORD_FORK:
      record.kind = SwitchKind::created;
      record.pid = first_of<TaskBody>(body).pid;
      record.tid = first_of<TaskBody>(body).tid;
      event.creator_tid = id.tid;
      break;
    case PERF_RECORD_COMM:
      record.tid = first_of<std::array<uint32_t, 2>>(body)[1];
      record.name = first_of<format::TaskName>(body.subspan(2 * sizeof(uint32_t)));
      event.is_renaming = true;
      break;
    case PERF_RECORD_LOST: reported_lost_ += first_of<std::array<uint64_t, 2>>(body)[1]; return;
    default: return;
  }
  events.push_back(event);
}

// PERF_RECORD_LOST comes only with the next record that fits, and there may be none.
uint64_t PerfBuffer::lost() const {
  std::array<uint64_t, 2> value_and_lost{};
  if (read(fd_, &value_and_lost, sizeof value_and_lost) == sizeof value_and_lost) {
    return std::max(value_and_lost[1], reported_lost_);
  }
  return reported_lost_ + (was_full_ ? 1 : 0);
}

}  // namespace jitprobe
