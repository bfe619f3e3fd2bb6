// Merges runs of records into one stream of hits in time order.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/outside_events.h"
#include "trace/import/jpt/rehearsal.h"
#include "trace/import/jpt/shelf.h"

namespace jitprobe::trace::jpt {

/// Unpacks only the runs that were written at the same time.
class RunMerger {
 public:
  RunMerger(Sink& sink, Health& health, TickClock& clock, Catalog& catalog, Shelf& shelf,
            bool is_ring);

  /// Records in time order, of one chunk or block.
  struct Run {
    Piece piece;
    uint32_t process = 0;
    uint64_t ticks = 0;   ///< none is older
    uint64_t events = 0;  ///< ever written to it
  };
  void add(Run run);
  OutsideEvents& outside() { return outside_; }

  /// Says that nothing which is added later is older than these ticks. Once there are begins that
  /// may need a rehearsal, all runs wait for finish().
  void advance_to(uint64_t horizon);

  /// From now until finish(), a hit of an unknown site holds up the stream.
  void wait_for_definitions() { waits_for_definitions_ = true; }

  /// Events that a chunk has had, and has no more.
  void count_missing(uint64_t events);

  void finish();

 private:
  struct Cursor {
    Run run;
    Bytes records;
    std::span<const std::byte> rest;
    uint32_t events = 0;
    const Thread* thread = nullptr;
  };

  /// A run's place in the queue.
  struct Turn {
    uint64_t ticks;  ///< those of the next record, or earlier ones if it was not looked at
    uint64_t sequence;
    std::unique_ptr<Cursor> cursor;

    bool operator>(const Turn& other) const {
      return ticks != other.ticks ? ticks > other.ticks : sequence > other.sequence;
    }
  };

  enum class Stop : uint8_t { at_limit, at_end, at_broken_record, at_unknown_site };

  Slicer::Partners rehearse(Slicer::Partners partners);
  /// A rehearsal must not announce the threads.
  const Thread& stand_in_for(uint32_t process, uint64_t tid);
  void open_due_runs(uint64_t horizon);
  void add_wait(const Thread& thread, std::span<const std::byte> record);
  const Thread& begin_turn(uint32_t process, const format::ThreadRecord& record);
  void merge_until(uint64_t horizon);
  Stop run(Turn& turn, uint64_t limit);
  void sift_down();
  uint64_t in_order(uint64_t ticks, bool timed);
  void add_to_batch(const Hit& hit);
  void count_loss(const Cursor& cursor, Stop stop);
  void flush();

  Sink& sink_;
  Health& health_;
  TickClock& clock_;
  Catalog& catalog_;
  Shelf& shelf_;
  bool is_ring_;
  OutsideEvents outside_;
  bool waits_for_definitions_ = false;
  std::vector<Turn> unopened_;  ///< a heap, as is the next: the earliest is first
  std::vector<Turn> heap_;
  Findings findings_;
  bool is_rehearsal_ = false;
  std::unordered_map<uint64_t, Thread> stand_ins_;
  uint64_t runs_added_ = 0;
  uint64_t last_ticks_ = 0;
  std::array<Hit, 256> batch_{};
  uint32_t batch_size_ = 0;
};

}  // namespace jitprobe::trace::jpt
