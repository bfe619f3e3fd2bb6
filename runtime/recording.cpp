#include "runtime/recording.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"
#include "runtime/lanes.h"
#include "runtime/overflow.h"
#include "runtime/pool.h"
#include "runtime/stderr.h"
#include "runtime/trace_memory.h"

namespace jitprobe {

using format::ChunkHeader;
using format::kChunkSize;

std::atomic<uint32_t> next_definition_id = 1;

namespace {

constexpr int kTurnsBeforeSleep = 10'000;
constexpr long kLongestSleepNs = 10'000'000;
constexpr uint64_t kLongestWaitForNameNs = 250'000'000;
constexpr uint64_t kLongestWaitForOwnRecorderNs = 5'000'000'000;
constexpr uint32_t kMaxCounterRegions = 1 << 20;

}  // namespace

Recording* Recording::allocate() noexcept {
  auto* made =
      reinterpret_cast<Recording*>(map_anonymous(sizeof(Recording), PROT_READ | PROT_WRITE));
  if (made == nullptr) return nullptr;
  made->local_ = map_fork_local<ForkLocal>();
  if (made->local_ != nullptr) return made;
  made->close();
  return nullptr;
}

Recording* Recording::open(const char* absolute_path, const format::TaskName& process_name,
                           uint64_t pid_namespace, int& error) noexcept {
  Recording* recording = allocate();
  error = recording == nullptr ? ENOMEM : recording->file_.open(absolute_path);
  if (error != 0) {
    if (recording != nullptr) recording->close();
    return nullptr;
  }
  format::FileHeader& header = recording->header();
  recording->process_name_ = process_name;
  recording->clock_ = header.clock;
  recording->is_ring_ = header.ring_bytes != 0;
  recording->is_in_other_namespace_ = pid_namespace != header.pool.pid_namespace;
  if (pool::has_recorder(header.pool)) {
    // The first block is the pool. No hit shall wait for its pages.
    const auto* pool = reinterpret_cast<const format::BlockHeader*>(
        reinterpret_cast<std::byte*>(&header) + format::kHeaderSize);
    populate(&header, format::kHeaderSize + format::block_size(pool->size));
  }
  return recording;
}

void Recording::close() noexcept {
  file_.close();
  if (local_ != nullptr) system_call(SYS_munmap, local_, sizeof *local_);
  system_call(SYS_munmap, this, sizeof *this);
}

Recording* Recording::replace() noexcept {
  is_exhausted_ = true;
  Recording* next = allocate();
  if (next == nullptr || !next->file_.take_over(file_)) return nullptr;
  next->process_name_ = process_name_;
  next->clock_ = clock_;
  next->is_ring_ = is_ring_;
  next->is_in_other_namespace_ = is_in_other_namespace_.load();
  next->latest_definer_ = latest_definer_.load();
  return next;
}

void Recording::wipe() noexcept { wipe_fork_local(local_); }

format::ProcessIdentity Recording::identity() noexcept {
  uint64_t numbers = local_->process_and_parent;
  if (numbers == 0) {
    // Threads and signal handlers may race here. For each member, the first to store wins.
    const uint32_t parent = latest_definer_;
    uint32_t unset = 0;
    local_->first_id.compare_exchange_strong(unset, next_definition_id);
    const auto pid = static_cast<uint32_t>(system_call(SYS_getpid));
    local_->pid = pid;
    if (pid == 1) is_in_other_namespace_ = true;  // as after unshare and fork
    const uint32_t process = ++shared(header().pool.process_count);
    const uint64_t ours = uint64_t{process} << 32 | parent;
    if (local_->process_and_parent.compare_exchange_strong(numbers, ours)) {
      numbers = ours;
      if (is_in_other_namespace_) local_->holds_lock = file_.hold_byte(process);
    }
  }
  const auto parent = static_cast<uint32_t>(numbers);
  return {.process = static_cast<uint32_t>(numbers >> 32),
          .parent = parent,
          .first_id = parent == 0 ? 0 : local_->first_id.load(),
          .pid = local_->pid,
          .name = process_name_};
}

void Recording::note_pid_namespace() noexcept {
  if (system_call(SYS_getppid) == 0) is_in_other_namespace_ = true;
}

bool Recording::is_exhausted() const noexcept {
  return is_exhausted_ || (local_->waited_in_vain_ns > kLongestWaitForOwnRecorderNs &&
                           shared(header().pool.offered) == shared(header().pool.taken));
}

void Recording::hold_lock() noexcept {
  const uint32_t process = identity().process;
  if (!local_->holds_lock) local_->holds_lock = file_.hold_byte(process);
}

void Recording::give_up(int error) noexcept {
  is_exhausted_ = true;
  uint32_t none = 0;
  if (file_.is_intact() &&
      shared(header().losses.growth_error).compare_exchange_strong(none, error) &&
      header().pool.is_watched == 0) {
    using std::string_view_literals::operator""sv;
    write_to_stderr(
        error == ENOBUFS
            ? "jitprobe: the ring is full, and its recorder has gone. The program runs on, and "
              "lost events are counted.\n"sv
            : "jitprobe: the trace file can't grow: the disk is nearly full, or a limit is "
              "reached. The program runs on, and lost events are counted.\n"sv);
  }
}

ChunkHeader* Recording::take_offer(uint32_t lane, int& error) noexcept {
  format::PoolState& state = header().pool;
  const uint64_t ours = pool::taken_by({identity().process, lane});
  for (uint32_t ticket = shared(state.taken); ticket != shared(state.offered);) {
    const auto slot = shared(state.offers[ticket % format::kOffers]);
    uint64_t entry = slot;
    ChunkHeader* chunk = nullptr;
    if (const auto number = static_cast<uint32_t>(entry); entry == pool::offer(ticket, number)) {
      chunk = file_.chunk(number);
      if (chunk == nullptr) {
        error = ENOMEM;
        return nullptr;
      }
      if (!slot.compare_exchange_strong(entry, ours)) chunk = nullptr;
    }
    // Whoever has taken it may not have come so far.
    if (shared(state.taken).compare_exchange_strong(ticket, ticket + 1)) ++ticket;
    if (chunk != nullptr) return chunk;
  }
  return nullptr;
}

ChunkHeader* Recording::take(format::ChunkKind kind, uint32_t lane, ChunkHeader* full,
                             uint32_t first_counter) noexcept {
  if (!file_.is_intact()) is_exhausted_ = true;
  if (is_exhausted_) return nullptr;
  if (const uint32_t lost = take_absorbed_chunks()) shared(header().losses.chunks) += lost;

  int error = 0;
  ChunkHeader* chunk = take_offer(lane, error);
  if (chunk == nullptr && !pool::has_recorder(header().pool)) {
    if (full != nullptr) chunk = overflow::exchange(file_, *full);
    if (chunk == nullptr) chunk = overflow::claim(file_, full != nullptr, error);
  }
  if (chunk == nullptr) {
    if (error != 0) give_up(error);
    return nullptr;
  }
  if (local_->waited_in_vain_ns != 0) local_->waited_in_vain_ns = 0;
  if (chunk->fill == 0) chunk->fill = sizeof *chunk;
  chunk->opened = read_ticks(clock_);
  chunk->identity = identity();
  chunk->presence = {.has_our_pids = is_in_other_namespace_ ? uint8_t{0} : uint8_t{1},
                     .holds_lock = local_->holds_lock ? uint8_t{1} : uint8_t{0}};
  chunk->first_counter = first_counter;
  shared(chunk->kind).store(kind, std::memory_order_release);
  return chunk;
}

void Recording::wait_for_chunk() noexcept {
  format::PoolState& state = header().pool;
  const uint32_t offered = shared(state.offered);
  if (offered != shared(state.taken)) return;
  shared(state.has_waiters) = 1;
  pool::wake_recorder(state);
  // Asleep, this thread would be woken on the recorder's processor, and they would take turns.
  for (int turn = 0; turn < kTurnsBeforeSleep && shared(state.offered) == offered; ++turn)
    machine::read_counter();
  if (shared(state.offered) == offered) pool::sleep_on(state.offered, offered, kLongestSleepNs);
  if (local_->has_own_recorder) {
    // Not the time that a debugger has stopped the process for, nor that of each thread.
    const uint64_t now = monotonic_ns();
    local_->waited_in_vain_ns +=
        std::min<uint64_t>(now - local_->waited_until_ns.exchange(now), kLongestSleepNs);
  }
  if (state.recorder_pid != 0 && !is_in_other_namespace_ &&
      system_call(SYS_tgkill, state.recorder_pid, state.recorder, 0) == -ESRCH) {
    shared(state.recorder) = 0;
  }
}

ChunkHeader* Recording::await(format::ChunkKind kind, uint32_t lane,
                              uint32_t first_counter) noexcept {
  ChunkHeader* chunk = take(kind, lane, nullptr, first_counter);
  if (chunk != nullptr || is_exhausted()) return chunk;
  const uint64_t since = read_ticks(clock_);
  while (chunk == nullptr && !is_exhausted()) {
    wait_for_chunk();
    chunk = take(kind, lane, nullptr, first_counter);
  }
  record_wait(since);
  return chunk;
}

void Recording::ask_for_name(ChunkHeader& chunk, uint32_t tid) noexcept {
  if (!is_in_other_namespace_ && pool::has_recorder(header().pool)) {
    shared(chunk.asking_thread) = tid;
    shared(header().pool.has_questions) = 1;
  } else {
    system_call(SYS_prctl, PR_GET_NAME, chunk.thread_name.data());
    chunk.asking_thread = 0;
  }
}

format::TaskName Recording::name_of_thread(ChunkHeader& chunk, uint32_t tid) noexcept {
  format::PoolState& state = header().pool;
  chunk.thread_name = {};
  ask_for_name(chunk, tid);
  if (shared(chunk.asking_thread) != 0) pool::wake_recorder(state);
  const uint64_t deadline = monotonic_ns() + kLongestWaitForNameNs;
  while (shared(chunk.asking_thread) != 0) {
    if (!pool::has_recorder(state) || monotonic_ns() > deadline) return process_name_;
    pool::sleep_on(chunk.asking_thread, tid, kLongestSleepNs);
  }
  return chunk.thread_name[0] != '\0' ? chunk.thread_name : process_name_;
}

bool Recording::map_counters(std::byte* address, uint32_t index) noexcept {
  ChunkHeader* chunk = await(format::ChunkKind::counters, pool::kCountersLane,
                             (index * kCounterStride) + kFirstCounter);
  if (chunk == nullptr) return false;
  const uint32_t number = chunk->number;
  if (system_call(SYS_mmap, address, kChunkSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                  file_.descriptor(), uint64_t{number} * kChunkSize) < 0) {
    return false;
  }
  chunk->more_counters = local_->counters[index];
  local_->counters[index] = number;
  // Or its pages would count twice in the program's resident size.
  system_call(SYS_madvise, chunk, kChunkSize, MADV_DONTNEED);
  return true;
}

uint64_t Recording::counted(uint32_t counter) noexcept {
  uint64_t total = 0;
  uint32_t number = local_->counters[counter / kCounterStride];
  for (uint32_t i = 0; number != 0 && i < kMaxCounterRegions; ++i) {
    ChunkHeader* chunk = file_.chunk(number);
    if (chunk == nullptr) break;
    total += shared(reinterpret_cast<uint64_t*>(chunk)[counter % kCounterStride]);
    number = chunk->more_counters;
  }
  return total;
}

void Recording::count_dropped_event() const noexcept {
  if (file_.is_intact()) ++shared(header().losses.events);
}

void Recording::count_dropped_definition() const noexcept {
  if (file_.is_intact()) ++shared(header().losses.definitions);
}

void Recording::count_lost_chunk() const noexcept {
  if (file_.is_intact()) ++shared(header().losses.chunks);
}

}  // namespace jitprobe
