// Makes the model of a trace's parts, whichever version of the format they come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "trace/import/importer.h"
#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/clock.h"
#include "trace/import/jpt/run_merger.h"
#include "trace/import/jpt/shelf.h"

namespace jitprobe::trace::jpt {

/// Without them it is much quicker, and only counts the events.
enum class Hits : uint8_t { wanted, unwanted };

struct Destination {
  Sink& sink;
  const RandomAccess* file;
  Hits hits;
};

[[noreturn]] void refuse_short_header();
[[noreturn]] void refuse_damaged_header();

/// A chunk as its writer has left it.
struct RawChunk {
  format::ChunkHeader header{};
  Piece content;  ///< but for counters
  CounterTotals counters;
  size_t drained = 0;  ///< how much of the content is in blocks too
};

/// How many bytes behind a header of this size have a meaning.
size_t content_size(const format::ChunkHeader& header, size_t header_size);

class Reader {
 public:
  /// The header's own samples are not looked at.
  Reader(const Destination& destination, const format::FileHeader& header,
         std::span<const format::ClockSample> samples);

  Health& health() { return health_; }
  TickClock& clock() { return clock_; }
  Shelf& shelf() { return shelf_; }
  Catalog& catalog() { return catalog_; }
  RunMerger& merger() { return merger_; }

  RawChunk keep_chunk(const format::ChunkHeader& header, std::span<const std::byte> content,
                      uint64_t offset, bool is_cut);
  void add_chunk(RawChunk chunk);

  Health finish();

 private:
  Sink& sink_;
  Health health_;
  TickClock clock_;
  Shelf shelf_;
  Catalog catalog_;
  RunMerger merger_;
};

}  // namespace jitprobe::trace::jpt
