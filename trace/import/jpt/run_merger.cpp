#include "trace/import/jpt/run_merger.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {

using format::RecordHeader;

RunMerger::RunMerger(Sink& sink, Health& health, TickClock& clock, Catalog& catalog, Shelf& shelf,
                     bool is_ring)
    : sink_(sink),
      health_(health),
      clock_(clock),
      catalog_(catalog),
      shelf_(shelf),
      is_ring_(is_ring),
      outside_(sink, health, catalog, shelf) {}

void RunMerger::add(Run run) {
  const uint64_t ticks = run.ticks;
  unopened_.push_back({ticks, runs_added_++, std::make_unique<Cursor>(Cursor{std::move(run)})});
  std::ranges::push_heap(unopened_, std::greater());
}

void RunMerger::advance_to(uint64_t horizon) {
  if (catalog_.may_need_rehearsal()) return;
  merge_until(horizon);
  // Unless a hit waits for its definition, all that is older has been merged.
  if (outside_.is_in_use() && (heap_.empty() || heap_.front().ticks > horizon)) {
    flush();
    outside_.deliver_until(clock_.time_of(horizon));
  }
}

[[gnu::noinline]] void RunMerger::open_due_runs(uint64_t horizon) {
  while (!unopened_.empty() &&
         unopened_.front().ticks <=
             (heap_.empty() ? horizon : std::min(horizon, heap_.front().ticks))) {
    std::ranges::pop_heap(unopened_, std::greater());
    Cursor& cursor = *heap_.emplace_back(std::move(unopened_.back())).cursor;
    unopened_.pop_back();
    cursor.records = shelf_.take(cursor.run.piece);
    cursor.rest = cursor.records.view;
    std::ranges::push_heap(heap_, std::greater());
  }
}

[[gnu::noinline]] void RunMerger::add_wait(const Thread& thread,
                                           std::span<const std::byte> record) {
  flush();
  const auto [header, ticks, since] = load<format::WaitRecord>(record);
  Wait wait = {&thread, clock_.time_of(std::min(since, ticks)), clock_.time_of(ticks),
               record.size() >= sizeof(format::CallbackRecord)};
  if (wait.is_callback) {
    wait.overhead_ps = static_cast<uint32_t>(load<format::CallbackRecord>(record).overhead_ps);
  } else {
    health_.waited_ns += wait.end - wait.begin;
  }
  if (outside_.is_in_use()) outside_.deliver_until(wait.end);
  sink_.on_wait(wait);
}

[[gnu::noinline]] const Thread& RunMerger::begin_turn(uint32_t process,
                                                      const format::ThreadRecord& record) {
  if (is_rehearsal_) return stand_in_for(process, record.tid);
  if (outside_.is_in_use()) {
    flush();
    outside_.deliver_until(clock_.time_of(record.ticks));
  }
  const Thread& thread = catalog_.thread_of(process, record);
  if (const auto succession = catalog_.bind_task(thread)) outside_.hand_over(*succession);
  return thread;
}

const Thread& RunMerger::stand_in_for(uint32_t process, uint64_t tid) {
  const Thread thread = {static_cast<uint32_t>(stand_ins_.size()), &catalog_.process_of(process),
                         tid};
  return stand_ins_.try_emplace(uint64_t{process} << 32 | tid, thread).first->second;
}

Slicer::Partners RunMerger::rehearse(Slicer::Partners partners) {
  flush();
  findings_ = {};
  Rehearsal rehearsal(findings_, std::move(partners));
  catalog_.announce_sites_to(rehearsal);
  Health uncounted = health_;
  const auto twin =
      std::make_unique<RunMerger>(rehearsal, uncounted, clock_, catalog_, shelf_, is_ring_);
  twin->is_rehearsal_ = true;
  for (const auto turns : {&RunMerger::unopened_, &RunMerger::heap_}) {
    for (const auto& [ticks, sequence, cursor] : this->*turns) {
      const Run& run = cursor->run;
      auto copy = std::make_unique<Cursor>(
          Cursor{.run = {run.piece.borrowed(), run.process}, .rest = cursor->rest});
      if (cursor->thread != nullptr)
        copy->thread = &twin->stand_in_for(run.process, cursor->thread->tid);
      ((*twin).*turns).push_back({ticks, sequence, std::move(copy)});
    }
  }
  twin->merge_until(UINT64_MAX);
  rehearsal.on_end(health_);
  return rehearsal.partners_to_keep();
}

void RunMerger::finish() {
  waits_for_definitions_ = false;
  if (catalog_.needs_rehearsal()) {
    if (Slicer::Partners partners = rehearse({}); !partners.empty()) rehearse(std::move(partners));
  }
  merge_until(UINT64_MAX);
  outside_.deliver_until(INT64_MAX);
}

// With run() inlined, threads that take turns at every event cost no call.
[[gnu::flatten]] void RunMerger::merge_until(uint64_t horizon) {
  for (;;) {
    if (!unopened_.empty() && (heap_.empty() || unopened_.front().ticks <= heap_.front().ticks)) {
      open_due_runs(horizon);
    }
    if (heap_.empty() || heap_.front().ticks > horizon) return;
    Turn& first = heap_.front();
    uint64_t limit = unopened_.empty() ? horizon : std::min(horizon, unopened_.front().ticks - 1);
    for (size_t child = 1; child <= 2 && child < heap_.size(); ++child) {
      const Turn& rival = heap_[child];
      limit = std::min(limit, rival.sequence < first.sequence ? rival.ticks - 1 : rival.ticks);
    }
    const Stop stop = run(first, limit);
    if (stop == Stop::at_end || stop == Stop::at_broken_record) [[unlikely]] {
      flush();  // The batch points into the run.
      count_loss(*first.cursor, stop);
      std::swap(first, heap_.back());
      heap_.pop_back();
    }
    sift_down();
    if (stop == Stop::at_unknown_site) return;
  }
}

/// Moves the first to its place, at half the cost of pop_heap and push_heap.
void RunMerger::sift_down() {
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
RunMerger::Stop RunMerger::run(Turn& turn, uint64_t limit) {
  Cursor& cursor = *turn.cursor;
  std::span<const std::byte> rest = cursor.rest;
  uint64_t ticks = turn.ticks;
  const uint32_t process = cursor.run.process;
  const auto stop = [&](Stop reason) {
    cursor.rest = rest;
    turn.ticks = ticks;
    return reason;
  };

  while (rest.size() >= sizeof(RecordHeader)) {
    const auto header = load<RecordHeader>(rest);
    const uint32_t values_offset = format::values_offset(is_timed(header));
    if (!format::is_sound(header, rest.size())) [[unlikely]] {
      return stop(Stop::at_broken_record);
    }
    if (is_timed(header)) ticks = load<uint64_t>(rest.subspan(sizeof header));
    if (ticks > limit) return stop(Stop::at_limit);

    if (!is_event(header)) [[unlikely]] {
      if (header.site == format::kThreadSite && header.size >= sizeof(format::ThreadRecord)) {
        cursor.thread = &begin_turn(process, load<format::ThreadRecord>(rest));
      } else if (header.site == format::kWaitSite && header.size >= sizeof(format::WaitRecord) &&
                 cursor.thread != nullptr) {
        add_wait(*cursor.thread, rest.first(header.size));
      } else {
        return stop(Stop::at_broken_record);
      }
      rest = rest.subspan(header.size);
      continue;
    }
    const Site* site = catalog_.find_site(process, header.site);
    const auto values = rest.first(header.size).subspan(values_offset);
    if (site == nullptr) [[unlikely]] {
      if (waits_for_definitions_) return stop(Stop::at_unknown_site);
      ++health_[Stat::undefined_events];
    } else if (values.size() < site->definition.value_bytes || cursor.thread == nullptr)
        [[unlikely]] {
      ++health_[Stat::damaged_events];
    } else {
      add_to_batch({clock_.time_of(in_order(ticks, is_timed(header))), site, cursor.thread, values,
                    is_timed(header)});
    }
    ++cursor.events;
    rest = rest.subspan(header.size);
  }
  return stop(rest.empty() ? Stop::at_end : Stop::at_broken_record);
}

uint64_t RunMerger::in_order(uint64_t ticks, bool timed) {
  if (ticks < last_ticks_) [[unlikely]] {
    if (timed) ++health_[Stat::clamped_times];
    return last_ticks_;
  }
  return last_ticks_ = ticks;
}

void RunMerger::add_to_batch(const Hit& hit) {
  batch_[batch_size_++] = hit;
  if (batch_size_ == batch_.size()) [[unlikely]] {
    flush();
  }
}

void RunMerger::count_missing(uint64_t events) {
  health_[is_ring_ ? Stat::overwritten_events : Stat::damaged_events] += events;
}

void RunMerger::count_loss(const Cursor& cursor, Stop stop) {
  if (cursor.run.piece.is_cut) return;  // That is counted in bytes.
  const uint64_t ever = cursor.run.events;
  if (stop == Stop::at_end && is_ring_ && ever >= cursor.events) {
    count_missing(ever - cursor.events);
  } else if (stop != Stop::at_end || ever != cursor.events) {
    ++health_[Stat::damaged_chunks];
  }
}

void RunMerger::flush() {
  if (batch_size_ == 0) return;
  health_.events += batch_size_;
  const auto hits = std::span(batch_).first(std::exchange(batch_size_, 0));
  findings_.tell(hits);
  outside_.is_in_use() ? outside_.deliver(hits) : sink_.on_hits(hits);
}

}  // namespace jitprobe::trace::jpt
