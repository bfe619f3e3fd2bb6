// The kernel's records, as perf_event_open(2) describes them.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace jitprobe::perf {

/// Takes fields off the front. What is not there is zero.
class Fields {
 public:
  explicit Fields(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> bytes(uint64_t size) {
    size = std::min<uint64_t>(size, rest_.size());
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <typename T>
  T take() {
    T value{};
    std::ranges::copy(bytes(sizeof value), reinterpret_cast<std::byte*>(&value));
    return value;
  }

  /// Up to a NUL.
  std::string_view text() {
    const size_t size = std::ranges::find(rest_, std::byte{0}) - rest_.begin();
    return {reinterpret_cast<const char*>(bytes(size + 1).data()), size};
  }

  std::span<const std::byte> rest() const { return rest_; }

 private:
  std::span<const std::byte> rest_;
};

/// Who made a record, when and where.
struct RecordId {
  uint32_t pid;
  uint32_t tid;
  uint64_t monotonic_ns;
  uint64_t event;  ///< the id of the one that we opened, also where a thread has inherited it
  uint32_t cpu;
  uint32_t reserved;
};

struct Record {
  perf_event_header header;
  RecordId id;
  std::span<const std::byte> body;  ///< without those two
};

/// One that outlives its buffer.
struct KeptRecord {
  explicit KeptRecord(const Record& record)
      : header(record.header), id(record.id), body(record.body.begin(), record.body.end()) {}

  uint64_t time() const { return id.monotonic_ns; }
  Record view() const { return {header, id, body}; }

  perf_event_header header;
  RecordId id;
  std::vector<std::byte> body;
};

/// Of a fork or an exit.
struct TaskBody {
  uint32_t pid;
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t parent_tid;
};

/// Of a new name, which follows.
struct NameBody {
  uint32_t pid;
  uint32_t tid;
};

/// Of a PERF_RECORD_MMAP2. The path follows.
struct MappingBody {
  uint32_t pid;
  uint32_t tid;
  uint64_t address;
  uint64_t size;
  uint64_t offset;
  uint64_t device;
  uint64_t inode;
  uint64_t inode_generation;
  uint32_t protection;
  uint32_t flags;
};

}  // namespace jitprobe::perf
