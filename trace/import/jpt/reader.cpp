#include "trace/import/jpt/reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "recorder/blocks/block_reading.h"

namespace jitprobe::trace::jpt {

using format::ChunkKind;

void refuse_short_header() {
  throw Refusal("the trace was cut off within its header, and holds no events");
}

void refuse_damaged_header() { throw Refusal("the trace's header is damaged; record it again"); }

size_t content_size(const format::ChunkHeader& header, size_t header_size) {
  const size_t end =
      header.kind == ChunkKind::counters ? format::kChunkSize : format::used_bytes(header.fill);
  return end - std::min(end, header_size);
}

Reader::Reader(const Destination& destination, const format::FileHeader& header,
               std::span<const format::ClockSample> samples)
    : sink_(destination.sink),
      clock_(header.clock, samples),
      shelf_(destination.file),
      catalog_(sink_, health_, clock_),
      merger_(sink_, health_, clock_, catalog_, shelf_, header.ring_bytes != 0) {
  if (header.ending > format::Ending::closed) refuse_damaged_header();
  health_.ending = header.ending;
  health_.ending_code = header.ending_code;
  health_.growth_error = header.losses.growth_error;
  health_[Stat::dropped_events] = header.losses.events;
  health_[Stat::dropped_definitions] = header.losses.definitions;
  health_[Stat::dropped_chunks] = header.losses.chunks;
  health_[Stat::lost_switches] = header.losses.switches;
  health_[Stat::lost_samples] = header.losses.samples;
  health_[Stat::unusable_symbols] = header.losses.symbols;
  health_[Stat::uncalibrated_clocks] = clock_.calibrated() ? 0 : 1;
  sink_.on_start({.architecture = header.architecture,
                  .start_time = clock_.start_time(),
                  .realtime_offset = header.realtime_offset_ns,
                  .boottime_offset = header.boottime_offset_ns,
                  .clock_read_ps = header.clock_read_ps,
                  .clock = trace::Clock::monotonic,
                  .has_probes = true});
}

RawChunk Reader::keep_chunk(const format::ChunkHeader& header, std::span<const std::byte> content,
                            uint64_t offset, bool is_cut) {
  RawChunk chunk = {header};
  if (header.kind == ChunkKind::counters) {
    std::vector<uint64_t> hits(content.size() / sizeof(uint64_t));
    std::ranges::copy(content.first(hits.size() * sizeof(uint64_t)),
                      reinterpret_cast<std::byte*>(hits.data()));
    chunk.counters = CounterTotals::of(header.first_counter, hits);
  } else {
    chunk.content = shelf_.keep(content, offset);
  }
  chunk.content.is_cut = is_cut;
  return chunk;
}

void Reader::add_chunk(RawChunk chunk) {
  const format::ChunkHeader& header = chunk.header;
  const uint32_t process = header.identity.process;
  if (header.kind <= ChunkKind::definitions && chunk.content.size == 0) {
    // Its writer had only just taken it.
    if (!chunk.content.is_cut) merger_.count_missing(format::events_ever(header.fill));
    return;
  }
  if (header.kind == ChunkKind::unused || header.kind > ChunkKind::counters || process == 0) {
    ++health_[Stat::damaged_chunks];
    return;
  }
  catalog_.add_process(header.identity);
  if (header.kind == ChunkKind::counters) {
    if (chunk.drained == 0) catalog_.add_totals(process, chunk.counters);
    return;
  }
  RunMerger::Run run = {std::move(chunk.content), process, header.opened,
                        format::events_ever(header.fill)};
  if (header.kind == ChunkKind::events && chunk.drained == 0) return merger_.add(std::move(run));

  const Bytes content = shelf_.take(run.piece);
  if (chunk.drained >= content.view.size()) return;
  if (header.kind == ChunkKind::definitions) {
    catalog_.add_definitions(process, content.view.subspan(chunk.drained), header.continues != 0);
    return;
  }
  const blocks::Place place = blocks::place_after(content.view.first(chunk.drained));
  const bool is_cut = run.piece.is_cut;
  run.piece = shelf_.keep_in_memory(blocks::records_from(content.view, chunk.drained));
  run.piece.is_cut = is_cut;
  run.ticks = place.thread.ticks;
  run.events -= place.events;
  merger_.add(std::move(run));
}

Health Reader::finish() {
  merger_.finish();
  catalog_.finish();
  sink_.on_end(health_);
  return health_;
}

}  // namespace jitprobe::trace::jpt
