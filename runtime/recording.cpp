#include "runtime/recording.h"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "runtime/clock.h"
#include "runtime/growth.h"
#include "runtime/hit_safe.h"
#include "runtime/stderr.h"

namespace jitprobe {

using format::ChunkHeader;
using format::kChunkSize;

std::atomic<uint32_t> next_definition_id = 1;

namespace {

constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, since Linux 5.14

/// A step ahead that grows with the file, up to 16 MiB. Its end is a multiple of the step, which
/// suits huge pages.
uint64_t chunks_to_back(uint64_t needed) {
  const uint64_t step = std::clamp<uint64_t>(std::bit_floor(needed) / 2, 4, 256);
  return ((needed / step + 1) * step) - 1;
}

bool is_ours(const format::FileHeader& header) {
  return std::bit_cast<uint64_t>(header.magic) == std::bit_cast<uint64_t>(format::kMagic) &&
         header.version == format::kVersion && header.architecture == machine::kArchitecture;
}

}  // namespace

Recording* Recording::open(const char* absolute_path, const format::TaskName& process_name,
                           int& error) noexcept {
  error = ENOMEM;
  auto* recording =
      reinterpret_cast<Recording*>(map_anonymous(sizeof(Recording), PROT_READ | PROT_WRITE));
  if (recording == nullptr) return nullptr;
  recording->process_name_ = process_name;
  recording->local_ = map_fork_local<ForkLocal>();
  if (recording->local_ != nullptr) error = recording->file_.open(absolute_path);
  if (error == 0 && !is_ours(recording->header())) error = EINVAL;
  if (error == 0) return recording;
  recording->close();
  return nullptr;
}

void Recording::close() noexcept {
  file_.close();
  if (local_ != nullptr) system_call(SYS_munmap, local_, sizeof *local_);
  system_call(SYS_munmap, this, sizeof *this);
}

void Recording::wipe() noexcept { wipe_fork_local(local_); }

format::ProcessIdentity Recording::identity() noexcept {
  uint64_t numbers = local_->process_and_parent;
  if (numbers == 0) {
    // Threads and signal handlers may race here. For each member, the first to store wins.
    const uint32_t parent = latest_process_;
    uint32_t unset = 0;
    local_->first_id.compare_exchange_strong(unset, next_definition_id);
    local_->pid = static_cast<uint32_t>(system_call(SYS_getpid));
    const uint64_t ours = uint64_t{++shared(header().process_count)} << 32 | parent;
    if (local_->process_and_parent.compare_exchange_strong(numbers, ours)) numbers = ours;
    latest_process_ = static_cast<uint32_t>(numbers >> 32);
  }
  const auto parent = static_cast<uint32_t>(numbers);
  return {.process = static_cast<uint32_t>(numbers >> 32),
          .parent = parent,
          .first_id = parent == 0 ? 0 : local_->first_id.load(),
          .pid = local_->pid,
          .name = process_name_};
}

void Recording::stop_growing(int error) noexcept {
  stopped_growing_ = true;
  uint32_t none = 0;
  if (shared(header().growth_error).compare_exchange_strong(none, error) && header().watched == 0) {
    write_to_stderr(
        "jitprobe: the trace file can't grow: the disk is nearly full, or a limit is reached. "
        "The program runs on, and lost events are counted.\n");
  }
}

bool Recording::back_with_disk(uint64_t chunk_count) noexcept {
  uint64_t backed = shared(header().backed_chunks);
  if (backed >= chunk_count) return true;
  if (stopped_growing_) return false;

  const int fd = file_.descriptor();
  uint64_t goal = chunks_to_back(chunk_count);
  int error = fd < 0 ? -fd : grow_file(fd, (goal + 1) * kChunkSize);
  if (error != 0 && fd >= 0) {
    goal = chunk_count;
    error = grow_file(fd, (goal + 1) * kChunkSize);
  }
  if (error != 0) {
    stop_growing(error);
    return false;
  }
  while (backed < goal && !shared(header().backed_chunks).compare_exchange_weak(backed, goal)) {
  }
  return true;
}

uint64_t Recording::ticks_for_new_chunk() const noexcept {
  const uint64_t ticks = read_ticks(header().clock);
  sample_clock_if_due(header(), ticks);
  return ticks;
}

ChunkHeader* Recording::claim(format::ChunkKind kind, uint32_t first_counter) noexcept {
  uint64_t number = shared(header().chunk_count);
  if (stopped_growing_ && number >= shared(header().backed_chunks)) return nullptr;

  const uint64_t opened = ticks_for_new_chunk();
  ChunkHeader* chunk = nullptr;
  do {
    if (!back_with_disk(number + 1)) return nullptr;
    chunk = file_.chunk(number);
    if (chunk == nullptr) {
      stop_growing(ENOMEM);
      return nullptr;
    }
  } while (!shared(header().chunk_count).compare_exchange_strong(number, number + 1));

  // One call is cheaper than a fault for each page, and reports a lack of space without SIGBUS.
  if (system_call(SYS_madvise, chunk, kChunkSize, kPopulateWrite) == -EFAULT) {
    stop_growing(ENOSPC);
    return nullptr;
  }
  chunk->fill = sizeof(ChunkHeader);
  chunk->opened = opened;
  chunk->number = static_cast<uint32_t>(number);
  chunk->identity = identity();
  chunk->first_counter = first_counter;
  shared(chunk->kind).store(kind, std::memory_order_release);
  return chunk;
}

// A ring's full chunks wait in a queue of fixed length: putting one in pushes the oldest out. The
// queue's slot i is in the header of chunk i, which exists by the time that i chunks are full.
ChunkHeader* Recording::exchange(ChunkHeader& full) noexcept {
  const uint64_t ring_chunks = header().ring_chunks;
  const format::ChunkKind kind = full.kind;
  if (ring_chunks == 0) return claim(kind);

  const uint64_t opened = ticks_for_new_chunk();
  ChunkHeader* slot = file_.chunk(shared(header().retired_chunks)++ % ring_chunks);
  const uint32_t oldest = slot == nullptr ? 0 : shared(slot->ring_slot).exchange(full.number + 1);
  ChunkHeader* chunk = oldest == 0 ? nullptr : file_.chunk(oldest - 1);
  if (chunk == nullptr) return claim(kind);

  // Emptied first, so that a crash can't leave old records under the new identity.
  shared(chunk->fill).exchange(chunk->fill - format::used_bytes(chunk->fill) + sizeof(ChunkHeader));
  chunk->opened = opened;
  chunk->identity = identity();
  chunk->kind = kind;
  return chunk;
}

bool Recording::map_counters(std::byte* address, uint32_t index) noexcept {
  ChunkHeader* chunk = claim(format::ChunkKind::counters, (index * kCounterStride) + kFirstCounter);
  if (chunk == nullptr) return false;
  const uint64_t offset = (uint64_t{chunk->number} + 1) * kChunkSize;
  if (system_call(SYS_mmap, address, kChunkSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                  file_.descriptor(), offset) < 0) {
    stop_growing(ENOMEM);
    return false;
  }
  chunk->fill = reinterpret_cast<uintptr_t>(local_->counters[index].load());
  local_->counters[index] = chunk;
  // Or its pages would count twice in the program's resident size.
  system_call(SYS_madvise, chunk, kChunkSize, MADV_DONTNEED);
  return true;
}

uint64_t Recording::counted(uint32_t counter) const noexcept {
  uint64_t total = 0;
  for (ChunkHeader* chunk = local_->counters[counter / kCounterStride]; chunk != nullptr;
       chunk = reinterpret_cast<ChunkHeader*>(chunk->fill)) {
    total += shared(reinterpret_cast<uint64_t*>(chunk)[counter % kCounterStride]);
  }
  return total;
}

void Recording::count_dropped_event() const noexcept { ++shared(header().dropped_events); }

}  // namespace jitprobe
