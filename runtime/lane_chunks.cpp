#include "runtime/lane_chunks.h"

#include <bit>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using format::ChunkHeader;
using format::ThreadRecord;
using format::WaitRecord;

constexpr uint32_t kChunksPerNameCheck = 64;
constexpr uint32_t kAnnouncementSize = sizeof(ThreadRecord) + sizeof(WaitRecord);

bool has_room(const ChunkHeader* chunk, uint64_t size) {
  return chunk != nullptr && format::used_bytes(chunk->fill) + size < format::kChunkSize;
}

bool is_named(const Lane& lane) { return lane.thread_name[0] != '\0'; }

std::byte* end_of(ChunkHeader& chunk) {
  return reinterpret_cast<std::byte*>(&chunk) + format::used_bytes(chunk.fill);
}

void commit(ChunkHeader& chunk, uint32_t fill) {
  shared(chunk.fill).store(chunk.fill + fill, std::memory_order_release);
}

template <typename Record>
void append(ChunkHeader& chunk, const Record& record) {
  *reinterpret_cast<Record*>(end_of(chunk)) = record;
  commit(chunk, sizeof record);
}

void announce_in(ChunkHeader& chunk, Lane& lane, Recording& recording) {
  if (!is_named(lane)) {
    if (lane.waiting_since == 0) lane.waiting_since = read_ticks(recording.clock());
    lane.thread_name = recording.name_of_thread(chunk, lane.tid());
  }
  const uint64_t now = read_ticks(recording.clock());
  append(chunk, format::thread_record(now, lane.tid(), lane.thread_name));
  if (lane.waiting_since == 0) return;
  append(chunk,
         WaitRecord{.header = format::record_header(format::kWaitSite, true, sizeof(WaitRecord)),
                    .ticks = now,
                    .since = lane.waiting_since});
  lane.waiting_since = 0;
}

/// Gives the lane a chunk, unless the recording has ended meanwhile: clear_lanes() may have passed.
void install(Lane& lane, ChunkHeader* chunk, const Recording& recording) {
  lane.chunk = chunk;
  if (active_recording != &recording) lane.chunk = nullptr;
}

/// Returns false if there is no chunk to be had now.
bool replace_chunk(Lane& lane, Recording& recording) {
  if (lane.owner == 0) return false;  // A fork has come between.
  ChunkHeader* full = lane.chunk.exchange(nullptr);
  if (full != nullptr && is_named(lane) && shared(full->asking_thread) == 0 &&
      full->thread_name[0] != '\0' && lane.chunks_taken % kChunksPerNameCheck == 0) {
    lane.thread_name = full->thread_name;
  }
  ChunkHeader* chunk = recording.take(format::ChunkKind::events, lane.number, full);
  if (chunk == nullptr) return false;
  announce_in(*chunk, lane, recording);
  if (++lane.chunks_taken % kChunksPerNameCheck == 0) recording.ask_for_name(*chunk, lane.tid());
  install(lane, chunk, recording);
  return true;
}

/// Does all that takes long, and leaves the lane idle. So the handlers of signals that came
/// meanwhile use this very lane, and however fast they come, they do not pile up. Returns false if
/// the hit is not to be recorded.
[[gnu::noinline]] bool prepare_for_record(uintptr_t* mark, uint64_t size) {
  const SignalsBlocked blocked;
  Lane* lane = claim_any_lane(mark);
  if (lane == nullptr) {
    drop_without_lane();
    return false;
  }
  // The outermost wait lets signals in now and then. Those in their handlers do not.
  const bool is_outermost = lane->waiting_since == 0;
  for (bool has_waited = false;; has_waited = true) {
    Recording* recording = active_recording;
    if (recording == nullptr || has_room(lane->chunk, size) || replace_chunk(*lane, *recording) ||
        recording->is_exhausted()) {
      lane->waiting_since = 0;
      break;
    }
    if (has_waited && is_outermost) break;
    if (lane->waiting_since == 0) lane->waiting_since = read_ticks(recording->clock());
    recording->wait_for_chunk();
  }
  lane->release();
  return true;
}

/// Call it with signals blocked. The new chunk tells of the wait.
void await_chunk(Lane& lane, Recording& recording) {
  while (!replace_chunk(lane, recording) && !recording.is_exhausted() && lane.owner != 0) {
    if (lane.waiting_since == 0) lane.waiting_since = read_ticks(recording.clock());
    recording.wait_for_chunk();
  }
  lane.waiting_since = 0;
}

/// Calls `use` with the lane of the callback that runs, and the recording, if both are in use.
void with_lane_of_callback(const auto& use) {
  Lane* lane = lane_with_stack(__builtin_frame_address(0));
  if (lane == nullptr || !is_named(*lane)) return;
  lane->is_timing_callback.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (Recording* recording = active_recording) use(*lane, *recording);
  lane->is_timing_callback.store(false, std::memory_order_release);
}

}  // namespace

void announce_thread(Lane& lane) noexcept {
  Recording* recording = active_recording;
  ChunkHeader* chunk = lane.chunk;
  if (recording == nullptr) return;
  // Only time orders a thread's lanes, and a counter may tick as seldom as once a microsecond.
  const format::Clock clock = recording->clock();
  for (const uint64_t now = read_ticks(clock); read_ticks(clock) == now;) {
  }
  if (has_room(chunk, kAnnouncementSize)) {
    announce_in(*chunk, lane, *recording);
  } else if (chunk != nullptr) {
    replace_chunk(lane, *recording);
  }
}

Lane* lane_for_record(uintptr_t* mark) noexcept {
  const uint64_t size = *mark;
  do {
    Lane* lane = claim_idle_lane(mark);
    if (lane == nullptr) continue;
    Recording* recording = active_recording;
    if (recording != nullptr &&
        (has_room(lane->chunk, size) || (is_named(*lane) && replace_chunk(*lane, *recording)))) {
      return lane;
    }
    const bool is_lost = recording != nullptr && recording->is_exhausted();
    if (is_lost) recording->count_dropped_event();
    lane->release();
    if (recording == nullptr || is_lost) return nullptr;
  } while (prepare_for_record(mark, size));
  return nullptr;
}

void write_record(uint32_t site, bool timed, std::span<const std::byte> values) noexcept {
  const uint32_t size = format::record_size(timed, static_cast<uint32_t>(values.size()));
  uintptr_t mark = size;
  Lane* lane = lane_for_record(&mark);
  if (lane == nullptr) return;
  const Recording* recording = active_recording;
  ChunkHeader* chunk = lane->chunk;
  if (recording != nullptr && chunk != nullptr) {
    std::byte* record = end_of(*chunk);
    auto* words = reinterpret_cast<volatile uint64_t*>(record);
    words[0] = std::bit_cast<uint64_t>(format::record_header(site, timed, size));
    if (timed) words[1] = read_ticks(recording->clock());
    copy_bytes(record + format::values_offset(timed), values.data(), values.size());
    commit(*chunk, format::fill_of_event(size));
  }
  lane->release();
}

void record_wait(uint64_t since) noexcept {
  const SignalsBlocked blocked;
  uintptr_t mark = 0;
  Lane* lane = claim_any_lane(&mark);
  if (lane == nullptr) return;
  if (lane->waiting_since == 0) lane->waiting_since = since;
  Recording* recording = active_recording;
  ChunkHeader* chunk = lane->chunk;
  if (recording != nullptr && has_room(chunk, kAnnouncementSize)) {
    announce_in(*chunk, *lane, *recording);
  } else if (recording != nullptr) {
    await_chunk(*lane, *recording);
  }
  lane->waiting_since = 0;
  lane->release();
}

uint64_t begin_timing_callback() noexcept {
  uint64_t now = 0;
  with_lane_of_callback(
      [&](Lane& /*lane*/, Recording& recording) { now = read_ticks_early(recording.clock()); });
  return now;
}

void record_callback(uint64_t since, uint64_t overhead_ps) noexcept {
  using format::CallbackRecord;
  with_lane_of_callback([&](Lane& lane, Recording& recording) {
    if (!has_room(lane.chunk, sizeof(CallbackRecord))) {
      const SignalsBlocked blocked;
      await_chunk(lane, recording);
    }
    ChunkHeader* chunk = lane.chunk;
    if (chunk == nullptr) return;
    // The header goes first, as a stub's does.
    auto* words = reinterpret_cast<volatile uint64_t*>(end_of(*chunk));
    words[0] = std::bit_cast<uint64_t>(
        format::record_header(format::kWaitSite, true, sizeof(CallbackRecord)));
    words[1] = read_ticks_early(recording.clock());
    words[2] = since;
    words[3] = overhead_ps;
    commit(*chunk, sizeof(CallbackRecord));
  });
}

}  // namespace jitprobe
