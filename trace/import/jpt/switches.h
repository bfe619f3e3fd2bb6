// Holds a trace's context switches until the hits have caught up with them.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <utility>

#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/chunk.h"

namespace jitprobe::trace::jpt {

class SwitchQueue {
 public:
  /// Returns the next chunk of switches, or null after the last.
  using Source = std::function<ChunkPtr()>;

  SwitchQueue(Sink& sink, Health& health, Catalog& catalog)
      : sink_(sink), health_(health), catalog_(catalog) {}

  /// Chunks are either added, in order, or fetched when they are needed.
  void add(ChunkPtr chunk);
  void fetch_from(Source source);

  bool is_in_use() const { return in_use_; }
  /// Whether a chunk that is yet to be added may hold a switch at or before `time`.
  bool awaits(int64_t time) const { return !source_ && last_was_full_ && time >= last_added_; }
  uint64_t records_added() const { return records_added_; }

  /// Gives the sink these hits, and the switches before and between them.
  void deliver(std::span<Hit> hits);
  void deliver_until(int64_t time);
  /// After an exec, what is one task to the kernel goes on as another thread of the trace.
  void hand_over(const Catalog::Succession& succession);

 private:
  /// Leaves `rest_` empty if there is no record.
  bool has_next();
  int64_t next_time() const;
  void announce(const format::SwitchRecord& record);

  Sink& sink_;
  Health& health_;
  Catalog& catalog_;
  Source source_;
  std::deque<ChunkPtr> chunks_;
  ChunkPtr current_;
  std::span<const std::byte> rest_;
  int64_t now_ = INT64_MIN;
  int64_t last_added_ = 0;
  uint64_t records_added_ = 0;
  bool in_use_ = false;
  bool last_was_full_ = false;
};

}  // namespace jitprobe::trace::jpt
