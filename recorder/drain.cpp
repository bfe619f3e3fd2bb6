#include "recorder/drain.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "probes/definitions.h"
#include "probes/stored_values.h"
#include "recorder/blocks/block_reading.h"
#include "recorder/clock_samples.h"
#include "runtime/clock.h"
#include "runtime/procfs.h"

namespace jitprobe {
namespace {

using format::ChunkHeader;
using format::ChunkKind;
using format::used_bytes;

/// A reader of a stream holds so much, packed.
constexpr uint64_t kBytesPerHorizon = 4 << 20;
/// A thread that stays within one record for longer has been jumped out of it.
constexpr uint64_t kLongestRecordNs = 10'000'000'000;
/// A fork has the file mapped until it gets to its exec.
constexpr auto kLongestWaitForLock = std::chrono::milliseconds(50);
constexpr uint64_t kLongestForkNs = 1'000'000'000;
constexpr auto kShortPause = std::chrono::microseconds(200);
constexpr size_t kChunksPerWrite = 16;

/// What a writer has committed. It may have written over the header by mistake.
std::span<const std::byte> content_of(const TakenChunk& chunk, uint64_t fill) {
  const uint32_t end = std::max(used_bytes(fill), used_bytes(chunk.drained));
  return chunk.bytes().first(end).subspan(sizeof(ChunkHeader));
}

size_t drained_content(const TakenChunk& chunk) {
  return used_bytes(chunk.drained) - sizeof(ChunkHeader);
}

}  // namespace

Drain::Drain(TraceFile& file, std::span<Source* const> sources) : file_(file), sources_(sources) {
  if (file.header().ring_bytes != 0) ring_.emplace(file_, heap_);
  end_at_horizon_ = file.header().blocks_end;
}

Drain::Process& Drain::process_of(const TakenChunk& chunk) {
  return processes_.try_emplace(chunk.writer.process, Process{chunk.header->identity})
      .first->second;
}

void Drain::define_process(const TakenChunk& chunk) {
  Process& process = process_of(chunk);
  if (std::exchange(process.is_defined, true)) return;
  writer_.define(chunk.writer.process, encode(ProcessDefinition::of(process.identity)));
}

void Drain::pack_events(TakenChunk& chunk, uint64_t fill) {
  const auto content = content_of(chunk, fill);
  const size_t start = drained_content(chunk);
  if (content.size() < start + format::values_offset(false)) return;
  define_process(chunk);
  const std::vector<std::byte> resumed =
      start == 0 ? std::vector<std::byte>() : blocks::records_from(content, start);
  const auto count =
      static_cast<uint16_t>(format::events_ever(fill) - format::events_ever(chunk.drained));
  const uint32_t damaged =
      writer_.add_events(chunk.writer.process, start == 0 ? content : resumed, count,
                         {chunk.serial, static_cast<uint16_t>(used_bytes(fill))});
  if (damaged > 0) shared(file_.header().losses.events) += damaged;
  chunk.drained = fill;
  chunk.stuck_since = 0;
  unwritten_.emplace_back(chunk.header, fill);
}

void Drain::pack_counters(const TakenChunk& chunk) {
  const auto totals = CounterTotals::of(
      chunk.header->first_counter,
      {reinterpret_cast<const uint64_t*>(chunk.header + 1), format::kCountersPerChunk});
  if (totals.packed.empty()) return;
  define_process(chunk);
  writer_.define(chunk.writer.process, encode(totals), {chunk.serial, UINT16_MAX});
}

// A fork's definitions refer to its parent's, which are in an older chunk. So those are looked at
// later, and written sooner.
void Drain::pack_all_definitions() {
  pool_.collect();
  std::vector<std::pair<TakenChunk*, uint64_t>> chunks;
  const auto add = [&](TakenChunk& chunk) {
    if (chunk.writer.lane == pool::kDefinitionsLane) chunks.emplace_back(&chunk, 0);
  };
  std::ranges::for_each(pool_.given_back(), add);
  std::ranges::for_each(std::views::values(pool_.held()), add);
  std::ranges::sort(chunks, {}, [](const auto& each) { return each.first->serial; });
  for (auto& [chunk, fill] : std::views::reverse(chunks)) {
    if (chunk->kind() == ChunkKind::definitions) fill = chunk->fill();
  }
  for (const auto& [chunk, fill] : chunks) {
    if (fill == 0) continue;
    define_process(*chunk);
    const auto bytes = content_of(*chunk, fill).subspan(drained_content(*chunk));
    if (bytes.empty()) continue;
    const std::string_view piece(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const bool continues = chunk->header->continues != 0;
    writer_.add_definitions(chunk->writer.process, piece, continues,
                            {chunk->serial, static_cast<uint16_t>(used_bytes(fill))});
    if (ring_ && !continues) ring_->note_definitions(piece);
    chunk->drained = fill;
    unwritten_.emplace_back(chunk->header, fill);
  }
}

uint64_t Drain::pack_all_events() {
  pool_.collect();
  const uint64_t now = monotonic_ns();
  uint64_t settled = UINT64_MAX;
  for (TakenChunk& chunk : pool_.given_back()) {
    if (chunk.kind() == ChunkKind::events) pack_events(chunk, chunk.fill());
  }
  for (TakenChunk& chunk : std::views::values(pool_.held())) {
    if (chunk.kind() != ChunkKind::events) continue;
    const uint64_t fill = chunk.fill();
    pack_events(chunk, fill);
    if (writer_.size() > kChunksPerWrite * format::kChunkSize) write();
    // A stub stores the header before it reads the clock.
    const auto next = chunk.bytes().subspan(used_bytes(fill) / 8 * 8);
    if (shared(*reinterpret_cast<uint64_t*>(next.data())) == 0) continue;
    if (chunk.stuck_since == 0) chunk.stuck_since = now;
    if (now - chunk.stuck_since > kLongestRecordNs) continue;
    settled = std::min(settled, blocks::place_after(content_of(chunk, fill)).thread.ticks);
  }
  return settled;
}

void Drain::write() {
  heap_.store(writer_, [&](const BlockHeap::Block& block) {
    if (ring_) ring_->note_block(block);
  });
  writer_.update(file_.header());
  for (const auto& [header, fill] : unwritten_) shared(header->drained) = fill;
  unwritten_.clear();
  // The last events of each thread that lived to the end are kept, however old.
  if (ring_ && !is_finishing_) ring_->drop_oldest_events();
}

size_t Drain::pack_given_back(size_t limit) {
  std::deque<TakenChunk>& full = pool_.given_back();
  const size_t count = std::min(full.size(), limit);
  if (count == 0) return 0;
  const auto holds_definitions = [](const TakenChunk& chunk) {
    return chunk.kind() == ChunkKind::definitions && chunk.fill() != chunk.drained;
  };
  if (std::ranges::any_of(full | std::views::take(count), holds_definitions))
    pack_all_definitions();
  for (TakenChunk& chunk : full | std::views::take(count)) {
    if (chunk.kind() == ChunkKind::events) pack_events(chunk, chunk.fill());
    if (chunk.kind() == ChunkKind::counters) pack_counters(chunk);
  }
  write();
  for (size_t i = 0; i < count; ++i, full.pop_front()) pool_.recycle(full.front());
  pool_.offer();
  return count;
}

void Drain::write_horizon() {
  const format::FileHeader& header = file_.header();
  const uint64_t now = read_ticks(header.clock);
  const uint64_t now_ns = monotonic_ns();
  const uint64_t held_ns = now_ns - std::min(now_ns, take_from_sources(false));
  const uint64_t settled = pack_all_events();
  pack_all_definitions();
  const uint64_t margin =
      std::min(now, ticks_in(header, 2 * std::max(held_ns, Source::kSettlingNs)));
  writer_.add_horizon(std::min(settled, now - margin));
  write();
  end_at_horizon_ = header.blocks_end;
}

// A child that has yet to run needs what its parent may have released since.
void Drain::pack_definitions_between_forks() {
  format::PoolState& state = file_.header().pool;
  for (const uint64_t deadline = monotonic_ns() + kLongestForkNs; monotonic_ns() < deadline;) {
    const uint32_t joined = shared(state.forks_joined);
    pack_all_definitions();
    if (shared(state.forks_begun) == joined) return;
    if (pack_given_back(kChunksPerWrite) == 0) std::this_thread::sleep_for(kShortPause);
  }
  shared(state.forks_begun) = shared(state.forks_joined).load();  // One has failed, or was killed.
}

void Drain::prune_if_due() {
  if (!ring_ || !ring_->is_pruning_due()) return;
  pack_definitions_between_forks();
  pack_all_events();
  write();
  const auto live = std::views::keys(processes_);
  ring_->prune(writer_, {live.begin(), live.end()});
}

size_t Drain::take_full_chunks(size_t limit) {
  pool_.collect();
  const bool has_definitions = std::ranges::any_of(pool_.given_back(), [](const auto& chunk) {
    return chunk.writer.lane == pool::kDefinitionsLane;
  });
  size_t taken = 0;
  while (const size_t more = pack_given_back(std::min(limit - taken, kChunksPerWrite)))
    taken += more;
  if (has_definitions) prune_if_due();
  if (pool_.is_short()) reclaim_from_ended_processes();
  while (pool_.is_short()) pool_.grow();
  pool_.offer();
  if (!ring_ && file_.header().blocks_end - end_at_horizon_ > kBytesPerHorizon) write_horizon();
  return taken;
}

uint64_t Drain::take_from_sources(bool is_last) {
  format::FileHeader& header = file_.header();
  uint64_t given = UINT64_MAX;
  const auto add_process = [&](format::ProcessIdentity identity) {
    identity.process = ++shared(header.pool.process_count);
    processes_[identity.process] = {identity, true};
    writer_.define(identity.process, encode(ProcessDefinition::of(identity)));
    return identity.process;
  };
  for (Source* source : sources_) {
    given = std::min(given, source->drain({&writer_, header.losses, read_ticks(header.clock),
                                           is_last, &header, add_process}));
  }
  if (!writer_.blocks().empty()) write();
  return given;
}

void Drain::add_loss_report(std::string reason) {
  writer_.define(0, encode(LossReport{std::move(reason)}));
  write();
}

void Drain::answer_questions() {
  if (shared(file_.header().pool.has_questions).exchange(0) == 0) return;
  pool_.collect();
  for (const TakenChunk& chunk : std::views::values(pool_.held())) {
    uint32_t tid = shared(chunk.header->asking_thread);
    if (tid == 0) continue;
    chunk.header->thread_name = format::task_name(procfs::name_of(chunk.header->identity.pid, tid));
    shared(chunk.header->asking_thread).compare_exchange_strong(tid, 0);
    pool::wake_all(chunk.header->asking_thread);
  }
}

bool Drain::has_ended(const TakenChunk& chunk) {
  const format::Presence presence = chunk.header->presence;
  const auto pid = static_cast<pid_t>(process_of(chunk).identity.pid);
  return (presence.has_our_pids != 0 && pid > 0 && procfs::has_exited(pid)) ||
         (presence.holds_lock != 0 && !file_.is_locked_at(chunk.writer.process));
}

void Drain::reclaim_from_ended_processes() {
  std::vector<uint32_t> ended;
  for (uint32_t asked = 0; const TakenChunk& chunk : std::views::values(pool_.held())) {
    if (chunk.writer.process == asked || chunk.kind() == ChunkKind::unused) continue;
    asked = chunk.writer.process;
    if (has_ended(chunk)) ended.push_back(asked);
  }
  if (ended.empty()) return;
  // Before they count as ended, so that a program's own end does not take its names away.
  prune_if_due();
  pool_.collect();
  for (const uint32_t process : ended) pool_.give_back_all_of(process);
  for (size_t left = pool_.given_back().size(); left > 0;) {
    left -= pack_given_back(std::min(left, kChunksPerWrite));
  }
  for (const uint32_t process : ended) processes_.erase(process);
  if (ring_) ring_->note_ended_process();
}

void Drain::finish() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForLock;
  bool is_alone = file_.try_to_lock();
  for (; !is_alone && std::chrono::steady_clock::now() < deadline; is_alone = file_.try_to_lock()) {
    answer_questions();
    if (take_full_chunks(kChunksPerWrite) == 0) std::this_thread::sleep_for(kShortPause);
  }
  take_full_chunks(SIZE_MAX);
  take_from_sources(true);
  is_finishing_ = true;
  pack_all_definitions();
  pack_all_events();
  if (is_alone) {
    format::PoolState& state = file_.header().pool;
    state.taken = state.offered;  // A process that starts later must find no offer.
    for (const TakenChunk& chunk : std::views::values(pool_.held())) {
      if (chunk.kind() == ChunkKind::counters) pack_counters(chunk);
    }
  }
  write();
  if (is_alone) heap_.shrink();
}

}  // namespace jitprobe
