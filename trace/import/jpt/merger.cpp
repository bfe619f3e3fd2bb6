#include "trace/import/jpt/merger.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {
namespace {

using format::RecordHeader;

/// 128 MiB. Bounds the memory that a stream with a lost definition takes.
constexpr size_t kMaxWaitingChunks = 2048;

bool is_timed(RecordHeader header) { return (header.flags & format::kUntimed) == 0; }

}  // namespace

Merger::Merger(Sink& sink, Health& health, TickClock& clock, Catalog& catalog, bool is_ring)
    : sink_(sink),
      health_(health),
      clock_(clock),
      catalog_(catalog),
      is_ring_(is_ring),
      switches_(sink, health, catalog) {}

void Merger::add(ChunkPtr chunk) {
  const uint64_t opened = chunk->header.opened;
  const std::span<const std::byte> content = chunk->content();
  const uint32_t process = chunk->header.identity.process;
  auto cursor = std::make_unique<Cursor>(Cursor{std::move(chunk), content, process});
  heap_.push_back({opened, chunks_added_++, std::move(cursor)});
  std::ranges::push_heap(heap_, std::greater());
  advance_to(opened);
}

void Merger::add_switches(ChunkPtr chunk) {
  const uint64_t opened = chunk->header.opened;
  switches_.add(std::move(chunk));
  if (!is_ring_) advance_to(opened);
}

void Merger::advance_to(uint64_t opened) {
  if (!switches_.is_in_use()) {
    merge_until(opened);
    return;
  }
  horizons_.push_back(opened);
  while (!horizons_.empty()) {
    const uint64_t horizon = horizons_.front();
    const int64_t time = clock_.time_of(horizon);
    if (switches_.awaits(time) && heap_.size() < kMaxWaitingChunks) return;
    horizons_.pop_front();
    merge_until(horizon);
    // Unless a hit waits for its definition, all that is older has been merged.
    if (heap_.empty() || heap_.front().ticks > horizon) {
      flush();
      switches_.deliver_until(time);
    }
  }
}

[[gnu::noinline]] const Thread& Merger::begin_turn(uint32_t process,
                                                   const format::ThreadRecord& record) {
  if (!switches_.is_in_use()) return catalog_.thread_of(process, record);
  flush();
  switches_.deliver_until(clock_.time_of(record.ticks));
  const Thread& thread = catalog_.thread_of(process, record);
  if (const auto succession = catalog_.bind_task(thread)) switches_.hand_over(*succession);
  return thread;
}

void Merger::finish() {
  stop_waiting_for_definitions();
  merge_until(UINT64_MAX);
  switches_.deliver_until(INT64_MAX);
}

// With run() inlined, threads that take turns at every event cost no call.
[[gnu::flatten]] void Merger::merge_until(uint64_t horizon) {
  while (!heap_.empty() && heap_.front().ticks <= horizon) {
    Turn& first = heap_.front();
    uint64_t limit = horizon;
    for (size_t child = 1; child <= 2 && child < heap_.size(); ++child) {
      const Turn& rival = heap_[child];
      limit = std::min(limit, rival.sequence < first.sequence ? rival.ticks - 1 : rival.ticks);
    }
    const Stop stop = run(first, limit);
    if (stop == Stop::at_end || stop == Stop::at_broken_record) [[unlikely]] {
      flush();  // The batch points into the chunk.
      count_loss(*first.cursor, stop);
      std::swap(first, heap_.back());
      heap_.pop_back();
    }
    sift_down();
    if (stop == Stop::at_unknown_site) return;
  }
}

/// Moves the first to its place, at half the cost of pop_heap and push_heap.
void Merger::sift_down() {
  const std::span<Turn> heap = heap_;
  for (size_t parent = 0, child = 1; child < heap.size(); parent = child, child = 2 * child + 1) {
    if (child + 1 < heap.size() && heap[child] > heap[child + 1]) ++child;
    if (heap[child] > heap[parent]) return;
    std::swap(heap[parent].ticks, heap[child].ticks);
    std::swap(heap[parent].sequence, heap[child].sequence);
    std::swap(heap[parent].cursor, heap[child].cursor);
  }
}

// The reader's inner loop. Its state is in locals, which a store into the batch can't change.
Merger::Stop Merger::run(Turn& turn, uint64_t limit) {
  Cursor& cursor = *turn.cursor;
  std::span<const std::byte> rest = cursor.rest;
  uint64_t ticks = turn.ticks;
  const auto stop = [&](Stop reason) {
    cursor.rest = rest;
    turn.ticks = ticks;
    return reason;
  };

  while (rest.size() >= sizeof(RecordHeader)) {
    const auto header = load<RecordHeader>(rest);
    const uint32_t values_offset = format::values_offset(is_timed(header));
    if (header.size < values_offset || header.size > rest.size() || header.size % 8 != 0)
        [[unlikely]] {
      return stop(Stop::at_broken_record);
    }
    if (is_timed(header)) ticks = load<uint64_t>(rest.subspan(sizeof header));
    if (ticks > limit) return stop(Stop::at_limit);

    if (header.site == format::kThreadSite) [[unlikely]] {
      if (header.size < sizeof(format::ThreadRecord)) return stop(Stop::at_broken_record);
      cursor.thread = &begin_turn(cursor.process, load<format::ThreadRecord>(rest));
      rest = rest.subspan(header.size);
      continue;
    }
    const Site* site = catalog_.find_site(cursor.process, header.site);
    const auto values = rest.first(header.size).subspan(values_offset);
    if (site == nullptr) [[unlikely]] {
      if (may_wait()) return stop(Stop::at_unknown_site);
      ++health_[Stat::undefined_events];
    } else if (values.size() < site->definition.value_bytes || cursor.thread == nullptr)
        [[unlikely]] {
      ++health_[Stat::damaged_events];
    } else {
      add_to_batch(
          {clock_.time_of(in_order(ticks, is_timed(header))), site, cursor.thread, values});
    }
    ++cursor.events;
    rest = rest.subspan(header.size);
  }
  return stop(rest.empty() ? Stop::at_end : Stop::at_broken_record);
}

uint64_t Merger::in_order(uint64_t ticks, bool timed) {
  if (ticks < last_ticks_) [[unlikely]] {
    if (timed) ++health_[Stat::clamped_times];
    return last_ticks_;
  }
  return last_ticks_ = ticks;
}

void Merger::add_to_batch(const Hit& hit) {
  batch_[batch_size_++] = hit;
  if (batch_size_ == batch_.size()) [[unlikely]] {
    flush();
  }
}

bool Merger::may_wait() const { return waits_for_definitions_ && heap_.size() < kMaxWaitingChunks; }

void Merger::count_loss(const Cursor& cursor, Stop stop) {
  if (cursor.chunk->is_cut()) return;  // That is counted in bytes.
  const uint64_t ever = format::events_ever(cursor.chunk->header.fill);
  if (stop == Stop::at_end && is_ring_ && ever >= cursor.events) {
    health_[Stat::overwritten_events] += ever - cursor.events;
  } else if (stop != Stop::at_end || ever != cursor.events) {
    ++health_[Stat::damaged_chunks];
  }
}

void Merger::flush() {
  if (batch_size_ == 0) return;
  health_.events += batch_size_;
  const auto hits = std::span(batch_).first(std::exchange(batch_size_, 0));
  switches_.is_in_use() ? switches_.deliver(hits) : sink_.on_hits(hits);
}

}  // namespace jitprobe::trace::jpt
