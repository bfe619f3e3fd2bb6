#include "runtime/lanes.h"

#include <sys/prctl.h>

#include <cerrno>
#include <csignal>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"
#include "runtime/known_pages.h"
#include "runtime/stderr.h"

namespace jitprobe {
namespace {

using format::ChunkHeader;

// Bounds the first hit of a thread, and keeps about one lane in so many unused.
constexpr int kLanesToExamine = 32;
// Asking for a thread's name takes as long as 30 events.
constexpr uint32_t kChunksPerNameCheck = 64;
constexpr int kDeepestCallbacks = 1 << 16;
constexpr size_t kStackGuardSize = 64 << 10;

struct LanePool {
  std::atomic<Lane*> first;
  std::atomic<Lane*> next_to_examine;
};

constinit std::atomic<LanePool*> lane_pool;
constinit Lane no_lane{};

LanePool* pool() {
  LanePool* existing = lane_pool;
  if (existing != nullptr) return existing;
  auto* made = map_fork_local<LanePool>();
  return lane_pool.compare_exchange_strong(existing, made) ? made : existing;
}

uint32_t tid_of(uint64_t owner) { return static_cast<uint32_t>(owner >> 32); }

bool has_room(const ChunkHeader* chunk, uint32_t size) {
  return chunk != nullptr && format::used_bytes(chunk->fill) + size < format::kChunkSize;
}

void write_thread_record(const Lane& lane, ChunkHeader& chunk, const Recording& recording) {
  auto* record = reinterpret_cast<format::ThreadRecord*>(reinterpret_cast<std::byte*>(&chunk) +
                                                         format::used_bytes(chunk.fill));
  *record = {.header = {.site = format::kThreadSite, .size = sizeof *record, .flags = 0},
             .ticks = read_ticks(recording.header().clock),
             .tid = tid_of(lane.owner),
             .reserved = 0,
             .name = lane.thread_name};
  shared(chunk.fill).store(chunk.fill + sizeof *record, std::memory_order_release);
}

/// Gives the lane a chunk, unless the recording has ended meanwhile: clear_lanes() may have passed.
void install(std::atomic<ChunkHeader*>& slot, ChunkHeader* chunk, const Recording& recording) {
  slot = chunk;
  if (active_recording != &recording) slot = nullptr;
}

/// Returns false if there is no chunk to be had.
bool replace_chunk(Lane& lane, Recording& recording) {
  ChunkHeader* full = lane.chunk.exchange(nullptr);
  ChunkHeader* chunk =
      full == nullptr ? recording.claim(format::ChunkKind::events) : recording.exchange(*full);
  if (chunk == nullptr) return false;
  if (++lane.chunks_taken % kChunksPerNameCheck == 0) {
    system_call(SYS_prctl, PR_GET_NAME, lane.thread_name.data());
  }
  write_thread_record(lane, *chunk, recording);
  install(lane.chunk, chunk, recording);
  return true;
}

/// Asking the kernel needs no hook at a thread's end, and so nothing of libc.
Lane* take_over_lane(LanePool& lanes, uint32_t tid) {
  const long pid = system_call(SYS_getpid);
  Lane* start = lanes.next_to_examine;
  if (start == nullptr) start = lanes.first;
  Lane* lane = start;
  for (int examined = 0; lane != nullptr && examined < kLanesToExamine; ++examined) {
    Lane* next = lane->next != nullptr ? lane->next : lanes.first.load();
    lanes.next_to_examine = next;
    uint64_t owner = lane->owner;
    if (system_call(SYS_tgkill, pid, tid_of(owner), 0) == -ESRCH &&
        lane->owner.compare_exchange_strong(
            owner, uint64_t{tid} << 32 | static_cast<uint32_t>(owner + 1))) {
      lane->idle.exchange(0);
      lane->callback_mark = nullptr;
      return lane;
    }
    lane = next == start ? nullptr : next;
  }
  return nullptr;
}

Lane* make_lane(LanePool& lanes, uint32_t tid) {
  auto* lane = map_fork_local<Lane>();
  if (lane == nullptr) return nullptr;
  lane->owner = uint64_t{tid} << 32;
  lane->next = lanes.first;
  while (!lanes.first.compare_exchange_weak(lane->next, lane)) {
  }
  return lane;
}

/// Says in a chunk that was taken over or taken up again whose records follow, and from when.
void announce_thread(Lane& lane) {
  Recording* recording = active_recording;
  ChunkHeader* chunk = lane.chunk;
  if (recording == nullptr) return;
  // Only time orders a thread's lanes, and a counter may tick as seldom as once a microsecond.
  const format::Clock clock = recording->header().clock;
  for (const uint64_t now = read_ticks(clock); read_ticks(clock) == now;) {
  }
  if (chunk == nullptr) return;
  if (has_room(chunk, sizeof(format::ThreadRecord))) {
    write_thread_record(lane, *chunk, *recording);
  } else {
    replace_chunk(lane, *recording);
  }
}

/// Returns another lane for this thread, busy. `sibling` is one that it has already, or null.
Lane* add_lane(Lane* sibling) {
  LanePool* lanes = pool();
  if (lanes == nullptr) return nullptr;
  const auto tid = static_cast<uint32_t>(system_call(SYS_gettid));
  Lane* lane = take_over_lane(*lanes, tid);
  if (lane == nullptr) lane = make_lane(*lanes, tid);
  if (lane == nullptr) return nullptr;

  system_call(SYS_prctl, PR_GET_NAME, lane->thread_name.data());
  announce_thread(*lane);
  Lane* following = sibling == nullptr ? lane : sibling->sibling.load();
  do {
    lane->sibling = following;
  } while (sibling != nullptr && !sibling->sibling.compare_exchange_strong(following, lane));
  return lane;
}

Lane* claim_idle_sibling(Lane* first) {
  Lane* lane = first;
  while (lane->idle.exchange(0) == 0) {
    lane = lane->sibling;
    if (lane == first) return nullptr;
  }
  return lane;
}

/// Whether a longjmp has left its callback. One that has switched to a fiber is yet to return, but
/// then nothing has run over its mark.
bool is_abandoned(const Lane& lane) {
  const uint64_t* const mark = lane.callback_mark;
  if (mark == nullptr) return false;
  // A callback may write over its own mark, so those that the caller runs inside of do not count.
  const Lane* outer = lane_with_stack(__builtin_frame_address(0));
  for (int depth = 0; outer != nullptr; outer = lane_with_stack(outer->callback_mark)) {
    if (outer == &lane || ++depth == kDeepestCallbacks) return false;
  }
  uint64_t marked = 0;
  copy_readable(reinterpret_cast<uintptr_t>(mark), reinterpret_cast<std::byte*>(&marked),
                sizeof marked);
  stack_t signal_stack{};
  return marked != reinterpret_cast<uintptr_t>(&lane) &&
         system_call(SYS_sigaltstack, 0, &signal_stack) == 0 &&
         (signal_stack.ss_flags & SS_ONSTACK) == 0;
}

Lane* claim_abandoned_sibling(Lane* first) {
  Lane* lane = first;
  while (!is_abandoned(*lane) || lane->callback_mark.exchange(nullptr) == nullptr) {
    lane = lane->sibling;
    if (lane == first) return nullptr;
  }
  return lane;
}

}  // namespace

[[gnu::tls_model("initial-exec")]] thread_local constinit std::atomic<Lane*> current_lane =
    &no_lane;
constinit std::atomic<Recording*> active_recording;

Lane* claim_lane() noexcept {
  Lane* own = current_lane.load(std::memory_order_relaxed);
  if (own->owner == 0) own = nullptr;
  Lane* lane = own == nullptr ? nullptr : claim_idle_sibling(own);
  if (lane == nullptr && own != nullptr) lane = claim_abandoned_sibling(own);
  // An untimed record takes the time of the one before it, which in another lane may be long ago.
  if (lane != nullptr && lane != own) announce_thread(*lane);
  if (lane == nullptr) lane = add_lane(own);
  if (lane == nullptr) {
    static constinit std::atomic<bool> told;
    if (!told.exchange(true))
      write_to_stderr("jitprobe: out of memory: probes are being skipped\n");
    return nullptr;
  }
  current_lane.store(lane, std::memory_order_relaxed);
  return lane;
}

Lane* lane_for_record(uint32_t size) noexcept {
  Lane* lane = claim_lane();
  if (lane == nullptr) return nullptr;
  if (Recording* recording = active_recording) {
    if (has_room(lane->chunk, size) || replace_chunk(*lane, *recording)) return lane;
    recording->count_dropped_event();
  }
  lane->idle.store(1, std::memory_order_release);
  return nullptr;
}

Lane* lane_for_callback() noexcept {
  Lane* lane = claim_lane();
  if (lane == nullptr || lane->stack_top != nullptr) return lane;
  std::byte* stack = map_anonymous(kCallbackStackSize, PROT_READ | PROT_WRITE);
  if (stack == nullptr) {
    write_to_stderr("jitprobe: out of memory: a callback is skipped\n");
    lane->idle.store(1, std::memory_order_release);
    return nullptr;
  }
  system_call(SYS_mprotect, stack, kStackGuardSize, PROT_NONE);
  lane->stack_top = stack + kCallbackStackSize;
  return lane;
}

const Lane* lane_with_stack(const void* address) noexcept {
  const Lane* const first = current_lane.load(std::memory_order_relaxed);
  for (const Lane* lane = first; lane != nullptr;) {
    const uintptr_t depth =
        reinterpret_cast<uintptr_t>(lane->stack_top) - reinterpret_cast<uintptr_t>(address);
    if (lane->stack_top != nullptr && depth <= kCallbackStackSize) return lane;
    lane = lane->sibling == first ? nullptr : lane->sibling.load();
  }
  return nullptr;
}

void clear_lanes() noexcept {
  for (Lane* lane = first_lane(); lane != nullptr; lane = lane->next) lane->chunk = nullptr;
}

void wipe_lanes() noexcept {
  for (Lane* lane = first_lane(); lane != nullptr;) {
    Lane* next = lane->next;
    wipe_fork_local(lane);
    lane = next;
  }
  lane_pool = nullptr;
}

Lane* first_lane() noexcept {
  const LanePool* lanes = lane_pool;
  return lanes == nullptr ? nullptr : lanes->first.load();
}

}  // namespace jitprobe
