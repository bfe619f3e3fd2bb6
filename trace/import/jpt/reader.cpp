#include "trace/import/jpt/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace jitprobe::trace::jpt {
namespace {

using format::ChunkKind;
using format::FileHeader;

std::unique_ptr<const FileHeader> read_header(std::span<const std::byte> start) {
  if (start.size() < offsetof(FileHeader, samples)) {
    throw Refusal("the trace was cut off within its header, and holds no events");
  }
  auto header = std::make_unique<FileHeader>();
  std::memcpy(header.get(), start.data(), std::min(start.size(), sizeof(FileHeader)));
  if (header->version > format::kVersion) {
    throw Refusal(fmt::format(
        "the trace has format version {}, and this jitprobe reads up to {}; use a newer jitprobe",
        header->version, format::kVersion));
  }
  if (header->version < format::kFirstVersion || header->ending > format::Ending::closed ||
      header->chunk_count >= UINT64_MAX / format::kChunkSize) {
    throw Refusal("the trace's header is damaged; record it again");
  }
  return header;
}

}  // namespace

bool recognizes(std::string_view start) {
  const std::string_view magic(format::kMagic.data(), format::kMagic.size());
  return magic.starts_with(start.substr(0, magic.size()));
}

Reader::Reader(std::span<const std::byte> start, Sink& sink)
    : header_(read_header(start)),
      sink_(sink),
      clock_(*header_),
      catalog_(sink, health_, clock_),
      merger_(sink, health_, clock_, catalog_, is_ring()) {
  health_.ending = header_->ending;
  health_.ending_code = header_->ending_code;
  health_.growth_error = header_->growth_error;
  health_[Stat::dropped_events] = header_->dropped_events;
  health_[Stat::dropped_definitions] = header_->dropped_definitions;
  health_[Stat::lost_switches] = header_->lost_switches;
  health_[Stat::uncalibrated_clocks] = clock_.calibrated() ? 0 : 1;
  sink.on_start({.architecture = header_->architecture,
                 .start_time = clock_.start_time(),
                 .realtime_offset = header_->realtime_offset_ns,
                 .boottime_offset = header_->boottime_offset_ns,
                 .clock_read_ps = header_->clock_read_ps,
                 .clock = trace::Clock::monotonic,
                 .has_probes = true});
}

void Reader::add(ChunkPtr chunk) {
  const format::ChunkHeader& header = chunk->header;
  if (chunk->size < sizeof header) return;
  if (header.kind == ChunkKind::switches) {
    merger_.add_switches(std::move(chunk));
    return;
  }
  const uint32_t process = header.identity.process;
  const bool holds_counters = header.kind == ChunkKind::counters;
  if (header.kind <= ChunkKind::definitions && meaningful_bytes(header) == sizeof header) {
    // Its writer had only just taken it.
    health_[is_ring() ? Stat::overwritten_events : Stat::damaged_events] +=
        format::events_ever(header.fill);
    return;
  }
  if (header.kind == ChunkKind::unused || header.kind > ChunkKind::counters || process == 0) {
    ++health_[Stat::damaged_chunks];
    return;
  }
  catalog_.add_process(header.identity);
  if (holds_counters) {
    catalog_.counts().add_counters(process, header.first_counter, chunk->content());
  } else if (header.kind == ChunkKind::definitions) {
    catalog_.add_definitions(process, chunk->content());
  } else {
    merger_.add(std::move(chunk));
  }
}

void Reader::note_process(const format::ChunkHeader& header) {
  if (header.kind == ChunkKind::events && header.identity.process != 0) {
    catalog_.add_process(header.identity);
  }
}

void Reader::skip_events(const format::ChunkHeader& header) {
  (is_ring() ? health_[Stat::overwritten_events] : health_.events) +=
      format::events_ever(header.fill);
}

Health Reader::finish(uint64_t file_size) {
  const uint64_t whole_size = (header_->chunk_count + 1) * format::kChunkSize;
  health_[Stat::missing_bytes] = whole_size - std::min(whole_size, file_size);
  merger_.finish();
  catalog_.finish();
  if (is_ring()) {
    const uint64_t ever = header_->switch_records;
    health_[Stat::overwritten_switches] = ever - std::min(ever, merger_.switches().records_added());
  }
  sink_.on_end(health_);
  return health_;
}

}  // namespace jitprobe::trace::jpt
