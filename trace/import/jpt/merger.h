// Merges chunks of events into one stream of hits in time order.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/chunk.h"
#include "trace/import/jpt/switches.h"

namespace jitprobe::trace::jpt {

/// Holds only the chunks that were written at the same time.
class Merger {
 public:
  Merger(Sink& sink, Health& health, TickClock& clock, Catalog& catalog, bool is_ring);

  /// No event of this chunk, or of one added later, may be older than its `opened`.
  void add(ChunkPtr chunk);

  void add_switches(ChunkPtr chunk);
  SwitchQueue& switches() { return switches_; }

  /// Until then, a hit of an unknown site holds up the stream.
  void stop_waiting_for_definitions() { waits_for_definitions_ = false; }

  void finish();

 private:
  struct Cursor {
    ChunkPtr chunk;
    std::span<const std::byte> rest;
    uint32_t process = 0;
    uint32_t events = 0;
    const Thread* thread = nullptr;
  };

  /// A chunk's place in the queue.
  struct Turn {
    uint64_t ticks;  ///< those of the next record, or earlier ones if it was not looked at
    uint64_t sequence;
    std::unique_ptr<Cursor> cursor;

    bool operator>(const Turn& other) const {
      return ticks != other.ticks ? ticks > other.ticks : sequence > other.sequence;
    }
  };

  enum class Stop : uint8_t { at_limit, at_end, at_broken_record, at_unknown_site };

  void advance_to(uint64_t opened);
  const Thread& begin_turn(uint32_t process, const format::ThreadRecord& record);
  void merge_until(uint64_t horizon);
  Stop run(Turn& turn, uint64_t limit);
  void sift_down();
  uint64_t in_order(uint64_t ticks, bool timed);
  void add_to_batch(const Hit& hit);
  bool may_wait() const;
  void count_loss(const Cursor& cursor, Stop stop);
  void flush();

  Sink& sink_;
  Health& health_;
  TickClock& clock_;
  Catalog& catalog_;
  bool is_ring_;
  SwitchQueue switches_;
  std::deque<uint64_t> horizons_;  ///< those that wait for switches
  bool waits_for_definitions_ = true;
  std::vector<Turn> heap_;  ///< the earliest is first
  uint64_t chunks_added_ = 0;
  uint64_t last_ticks_ = 0;
  std::array<Hit, 256> batch_{};
  uint32_t batch_size_ = 0;
};

}  // namespace jitprobe::trace::jpt
