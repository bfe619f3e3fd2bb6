#include "runtime/lanes.h"

#include <cerrno>
#include <csignal>
#include <ctime>

#include "runtime/hit_safe.h"
#include "runtime/known_pages.h"
#include "runtime/lane_chunks.h"
#include "runtime/stderr.h"

namespace jitprobe {
namespace {

// Bounds the first hit of a thread, and keeps about one lane in so many unused.
constexpr int kLanesToExamine = 32;
constexpr int kDeepestCallbacks = 1 << 16;
constexpr size_t kStackGuardSize = 64 << 10;

struct LanePool {
  std::atomic<Lane*> first;
  std::atomic<Lane*> next_to_examine;
  std::atomic<uint32_t> count;
  std::atomic<uint32_t> users_without_lane;
  std::array<Lane, 255> reserved;
};

constinit std::atomic<LanePool*> lane_pool;
// A fork goes on counting, since its thread still points to one of its parent's.
constinit std::atomic<uint32_t> reserved_lanes_used;
constinit Lane no_lane{};

Lane* first_lane() {
  const LanePool* lanes = lane_pool;
  return lanes == nullptr ? nullptr : lanes->first.load();
}

Lane* own_lane() {
  Lane* lane = current_lane.load(std::memory_order_relaxed);
  return lane->owner == 0 ? nullptr : lane;
}

/// Of the thread's lanes, or null.
Lane* find_own_lane(const auto& is_wanted) {
  Lane* const first = own_lane();
  for (Lane* lane = first; lane != nullptr;) {
    if (is_wanted(*lane)) return lane;
    lane = lane->sibling == first ? nullptr : lane->sibling.load();
  }
  return nullptr;
}

void occupy(Lane& lane, uintptr_t* mark) {
  *mark = reinterpret_cast<uintptr_t>(&lane);
  lane.user = reinterpret_cast<uintptr_t>(mark);
}

/// Its CPU clock goes with it. That needs no hook at a thread's end, and few sandboxes forbid it.
bool has_ended(uint32_t tid) {
  constexpr uint32_t kThreadSchedulerClock = 6;
  timespec ignored{};
  return system_call(SYS_clock_gettime, static_cast<clockid_t>(~tid << 3 | kThreadSchedulerClock),
                     &ignored) == -EINVAL;
}

Lane* take_over_lane(LanePool& lanes, uint32_t tid) {
  Lane* start = lanes.next_to_examine;
  if (start == nullptr) start = lanes.first;
  Lane* lane = start;
  for (int examined = 0; lane != nullptr && examined < kLanesToExamine; ++examined) {
    Lane* next = lane->next != nullptr ? lane->next : lanes.first.load();
    lanes.next_to_examine = next;
    uint64_t owner = lane->owner;
    if (has_ended(static_cast<uint32_t>(owner >> 32)) &&
        lane->owner.compare_exchange_strong(
            owner, uint64_t{tid} << 32 | static_cast<uint32_t>(owner + 1))) {
      lane->user.exchange(0);
      lane->callback_mark = nullptr;
      lane->is_timing_callback = false;
      lane->waiting_since = 0;
      return lane;
    }
    lane = next == start ? nullptr : next;
  }
  return nullptr;
}

Lane* make_lane(LanePool& lanes, uint32_t tid) {
  const uint32_t index = reserved_lanes_used++;
  Lane* lane = index < lanes.reserved.size() ? &lanes.reserved[index] : map_fork_local<Lane>();
  if (lane == nullptr) return nullptr;
  lane->number = ++lanes.count;
  lane->owner = uint64_t{tid} << 32;
  lane->next = lanes.first;
  while (!lanes.first.compare_exchange_weak(lane->next, lane)) {
  }
  return lane;
}

Lane* add_lane() {
  LanePool* lanes = lane_pool;
  if (lanes == nullptr) return nullptr;
  const auto tid = static_cast<uint32_t>(system_call(SYS_gettid));
  Lane* lane = take_over_lane(*lanes, tid);
  if (lane == nullptr) lane = make_lane(*lanes, tid);
  if (lane == nullptr) return nullptr;
  Lane* own = own_lane();
  lane->thread_name = own != nullptr ? own->thread_name : format::TaskName{};
  lane->sibling = own != nullptr ? own->sibling.load() : lane;
  if (own != nullptr) own->sibling = lane;
  return lane;
}

bool is_written_over(const void* mark, const Lane& lane) {
  uintptr_t marked = 0;
  copy_readable(reinterpret_cast<uintptr_t>(mark), reinterpret_cast<std::byte*>(&marked),
                sizeof marked);
  return marked != reinterpret_cast<uintptr_t>(&lane);
}

/// Whether a longjmp has left its user. One that has switched to a fiber is yet to return, but then
/// nothing has run over its mark.
bool is_abandoned(const Lane& lane) {
  const uintptr_t* const mark = lane.callback_mark;
  if (mark == nullptr) return is_written_over(reinterpret_cast<void*>(lane.user.load()), lane);
  // A callback may write over its own mark, so those that the caller runs inside of do not count.
  const Lane* outer = lane_with_stack(__builtin_frame_address(0));
  for (int depth = 0; outer != nullptr; outer = lane_with_stack(outer->callback_mark)) {
    if (outer == &lane || ++depth == kDeepestCallbacks) return false;
  }
  stack_t signal_stack{};
  return is_written_over(mark, lane) && system_call(SYS_sigaltstack, 0, &signal_stack) == 0 &&
         (signal_stack.ss_flags & SS_ONSTACK) == 0;
}

Lane* claim(Lane* lane, uintptr_t* mark) {
  if (lane == nullptr) return nullptr;
  occupy(*lane, mark);
  // An untimed record takes the time of the one before it, which in another lane may be long ago.
  if (lane != current_lane.load(std::memory_order_relaxed)) announce_thread(*lane);
  current_lane.store(lane, std::memory_order_relaxed);
  return lane;
}

bool is_writing(const Lane& lane) {
  return lane.user != kIdle && (lane.callback_mark == nullptr || lane.is_timing_callback);
}

/// Returns false if memory has run out.
[[gnu::noinline]] bool prepare_for_callback(uintptr_t* mark) {
  const SignalsBlocked blocked;
  Lane* lane = claim_any_lane(mark);
  if (lane == nullptr) return false;
  if (lane->stack_top == nullptr) {
    if (std::byte* stack = map_anonymous(kCallbackStackSize, PROT_READ | PROT_WRITE)) {
      system_call(SYS_mprotect, stack, kStackGuardSize, PROT_NONE);
      lane->stack_top = stack + kCallbackStackSize;
    }
  }
  lane->release();
  return lane->stack_top != nullptr;
}

}  // namespace

[[gnu::tls_model("initial-exec")]] thread_local constinit std::atomic<Lane*> current_lane =
    &no_lane;
constinit std::atomic<Recording*> active_recording;

void reserve_lanes() noexcept {
  if (lane_pool == nullptr) lane_pool = map_fork_local<LanePool>();
}

Lane* claim_idle_lane(uintptr_t* mark) noexcept {
  return claim(find_own_lane([](const Lane& lane) { return lane.user == kIdle; }), mark);
}

Lane* claim_any_lane(uintptr_t* mark) noexcept {
  *mark = 0;  // A user that a longjmp has left from this very place has its mark here.
  if (Lane* lane = claim_idle_lane(mark)) return lane;
  Lane* lane = find_own_lane(is_abandoned);
  if (lane != nullptr) {
    lane->callback_mark = nullptr;
    lane->is_timing_callback = false;
  }
  return claim(lane != nullptr ? lane : add_lane(), mark);
}

Lane* lane_for_callback(uintptr_t* mark) noexcept {
  do {
    if (Lane* lane = claim_idle_lane(mark)) {
      if (lane->stack_top != nullptr) return lane;
      lane->release();
    }
  } while (prepare_for_callback(mark));
  write_to_stderr("jitprobe: out of memory: a callback is skipped\n");
  drop_without_lane();
  return nullptr;
}

void drop_without_lane() noexcept {
  LanePool* lanes = lane_pool;
  if (lanes == nullptr) return;
  ++lanes->users_without_lane;
  if (const Recording* recording = active_recording) recording->count_dropped_event();
  --lanes->users_without_lane;
}

Lane* lane_with_stack(const void* address) noexcept {
  return find_own_lane([&](const Lane& lane) {
    const uintptr_t depth =
        reinterpret_cast<uintptr_t>(lane.stack_top) - reinterpret_cast<uintptr_t>(address);
    return lane.stack_top != nullptr && depth <= kCallbackStackSize;
  });
}

bool is_inside_record() noexcept { return find_own_lane(is_writing) != nullptr; }

bool is_any_inside_record() noexcept {
  for (const Lane* lane = first_lane(); lane != nullptr; lane = lane->next) {
    const uintptr_t user = lane->user;
    if (lane->is_timing_callback) return true;
    if (user == kIdle || lane->callback_mark != nullptr) continue;
    // It may have moved on to another frame while we looked.
    if (user == 0 || !is_written_over(reinterpret_cast<void*>(user), *lane) || lane->user != user) {
      return true;
    }
  }
  return lane_pool != nullptr && lane_pool.load()->users_without_lane > 0;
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
  if (lane_pool != nullptr) wipe_fork_local(lane_pool.load());
}

void forget_own_lanes() noexcept { current_lane.store(&no_lane, std::memory_order_relaxed); }

}  // namespace jitprobe
