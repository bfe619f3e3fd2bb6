// Reads a trace from its chunks. Parser finds them in a stream of bytes; whoever can seek in the
// file fetches them, which saves a copy and keeps a ring out of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "trace/import/importer.h"
#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/chunk.h"
#include "trace/import/jpt/clock.h"
#include "trace/import/jpt/merger.h"

namespace jitprobe::trace::jpt {

/// Also true of a trace that was cut off within its magic number.
bool recognizes(std::string_view start);

class Reader {
 public:
  /// `start` is the file's first kChunkSize bytes, or all of a shorter one. Throws if it is not a
  /// trace that this version reads. Nothing that comes later is an error: damage is counted.
  Reader(std::span<const std::byte> start, Sink& sink);

  bool is_ring() const { return header_->ring_chunks != 0; }

  /// Chunks go in file order, except that those of events may follow all others, and that those of
  /// a ring's events are sorted by `opened`, and follow its switches, which are sorted likewise.
  void add(ChunkPtr chunk);

  /// Takes the place of add() for all chunks of switches. Call it before any events are added.
  void fetch_switches_from(SwitchQueue::Source source) {
    merger_.switches().fetch_from(std::move(source));
  }

  /// For each of a ring's chunks of events, before any is added. A process may have no other kind
  /// of chunk, and its children's events, which need it to find their sites, may be older.
  void note_process(const format::ChunkHeader& header);

  /// Takes the place of add() for a chunk of events whose hits are not wanted. Those of a ring
  /// count as overwritten.
  void skip_events(const format::ChunkHeader& header);

  /// Says that only chunks of events follow.
  void end_definitions() { merger_.stop_waiting_for_definitions(); }

  Health finish(uint64_t file_size);

 private:
  std::unique_ptr<const format::FileHeader> header_;
  Sink& sink_;
  Health health_;
  TickClock clock_;
  Catalog catalog_;
  Merger merger_;
};

}  // namespace jitprobe::trace::jpt
