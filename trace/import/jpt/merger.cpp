#include "trace/import/jpt/merger.h"

#include <algorithm>
#include <utility>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {
namespace {

using format::RecordHeader;

/// 128 MiB. Bounds the memory that a stream with a lost definition takes.
constexpr size_t kMaxWaitingChunks = 2048;

bool is_timed(RecordHeader header) { return (header.flags & format::kUntimed) == 0; }

bool is_whole(RecordHeader header, size_t available) {
  const size_t least = header.site == format::kThreadSite ? sizeof(format::ThreadRecord)
                                                          : format::values_offset(is_timed(header));
  return header.size >= least && header.size <= available && header.size % 8 == 0;
}

}  // namespace

Merger::Merger(Sink& sink, Health& health, TickClock& clock, Catalog& catalog, bool is_ring)
    : sink_(sink), health_(health), clock_(clock), catalog_(catalog), is_ring_(is_ring) {}

void Merger::add(ChunkPtr chunk) {
  const uint64_t opened = chunk->header.opened;
  const std::span<const std::byte> content = chunk->content();
  heap_.push_back(
      std::make_unique<Cursor>(Cursor{std::move(chunk), content, chunks_added_++, opened}));
  std::ranges::push_heap(heap_, is_later);
  merge_until(opened);
}

void Merger::finish() {
  stop_waiting_for_definitions();
  merge_until(UINT64_MAX);
}

void Merger::merge_until(uint64_t horizon) {
  while (!heap_.empty() && heap_.front()->ticks <= horizon) {
    std::ranges::pop_heap(heap_, is_later);
    Cursor& cursor = *heap_.back();
    uint64_t limit = horizon;
    if (heap_.size() > 1) {
      const Cursor& rival = *heap_.front();
      limit = std::min(limit, rival.sequence < cursor.sequence ? rival.ticks - 1 : rival.ticks);
    }
    const Stop stop = run(cursor, limit);
    if (stop == Stop::at_end || stop == Stop::at_broken_record) {
      flush();  // The batch points into the chunk.
      count_loss(cursor, stop);
      heap_.pop_back();
      continue;
    }
    std::ranges::push_heap(heap_, is_later);
    if (stop == Stop::at_unknown_site) return;
  }
}

// The reader's inner loop. Its state is in locals, which a store into the batch can't change.
Merger::Stop Merger::run(Cursor& cursor, uint64_t limit) {
  const uint32_t process = cursor.chunk->header.identity.process;
  std::span<const std::byte> rest = cursor.rest;
  uint64_t ticks = cursor.ticks;
  uint64_t last_ticks = last_ticks_;
  uint64_t events = cursor.events;
  const auto stop = [&](Stop reason) {
    cursor.rest = rest;
    cursor.ticks = ticks;
    cursor.events = events;
    last_ticks_ = last_ticks;
    return reason;
  };

  while (rest.size() >= sizeof(RecordHeader)) {
    const auto header = load<RecordHeader>(rest);
    if (!is_whole(header, rest.size())) return stop(Stop::at_broken_record);
    if (is_timed(header)) ticks = load<uint64_t>(rest.subspan(sizeof header));
    if (ticks > limit) return stop(Stop::at_limit);

    if (header.site == format::kThreadSite) [[unlikely]] {
      cursor.thread = &catalog_.thread_of(process, load<format::ThreadRecord>(rest));
      rest = rest.subspan(header.size);
      continue;
    }
    const Site* site = catalog_.find_site(process, header.site);
    const auto values = rest.first(header.size).subspan(format::values_offset(is_timed(header)));
    if (site == nullptr) [[unlikely]] {
      if (may_wait()) return stop(Stop::at_unknown_site);
      ++health_[Stat::undefined_events];
    } else if (values.size() < site->definition.value_bytes || cursor.thread == nullptr) {
      ++health_[Stat::damaged_events];
    } else {
      if (ticks < last_ticks && is_timed(header)) ++health_[Stat::clamped_times];
      last_ticks = std::max(last_ticks, ticks);
      batch_[batch_size_++] = {clock_.time_of(last_ticks), site, cursor.thread, values};
      if (batch_size_ == batch_.size()) flush();
    }
    ++events;
    rest = rest.subspan(header.size);
  }
  return stop(rest.empty() ? Stop::at_end : Stop::at_broken_record);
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
  sink_.on_hits(std::span(batch_).first(std::exchange(batch_size_, 0)));
}

}  // namespace jitprobe::trace::jpt
