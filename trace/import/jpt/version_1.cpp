#include "trace/import/jpt/version_1.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "probes/stored_values.h"
#include "trace/import/jpt/scanner.h"

namespace jitprobe::trace::jpt {
namespace {

using format::ChunkKind;
using format::kChunkSize;
using format::SwitchRecord;
using version_1::kChunkHeaderSize;

class Version1 : public Scanner {
 public:
  explicit Version1(const Destination& destination) : destination_(destination) {
    want({0, sizeof(version_1::FileHeader)});
  }

  void take(std::span<const std::byte> bytes) override {
    if (!reader_) {
      read_header(bytes);
    } else if (header_) {
      add_chunk(*std::exchange(header_, std::nullopt), bytes);
    } else if (bytes.size() == kChunkHeaderSize) {
      format::ChunkHeader header{};
      std::memcpy(&header, bytes.data(), bytes.size());
      if (const size_t size = content_size(header, kChunkHeaderSize); size > 0) {
        header_ = header;
        return want({step().offset + kChunkHeaderSize, size, header.kind == ChunkKind::counters});
      }
      add_chunk(header, {});
    }
    want({++number_ * kChunkSize, kChunkHeaderSize});
  }

  Health finish(uint64_t file_size) override {
    if (!reader_) refuse_short_header();
    Health& health = reader_->health();
    const uint64_t whole_size = (chunk_count_ + 1) * kChunkSize;
    health[Stat::missing_bytes] = whole_size - std::min(whole_size, file_size);
    std::ranges::stable_sort(ring_switches_, {},
                             [](const auto& each) { return each.header.opened; });
    for (RawChunk& chunk : ring_switches_) add_switches(std::move(chunk));
    if (is_ring_)
      health[Stat::overwritten_switches] = switches_ever_ - std::min(switches_ever_, switches_);
    return reader_->finish();
  }

 private:
  void read_header(std::span<const std::byte> bytes) {
    if (bytes.size() < offsetof(version_1::FileHeader, samples)) refuse_short_header();
    const auto old = std::make_unique<version_1::FileHeader>();
    std::memcpy(old.get(), bytes.data(), bytes.size());
    if (old->chunk_count >= UINT64_MAX / kChunkSize) refuse_damaged_header();
    chunk_count_ = old->chunk_count;
    switches_ever_ = old->switch_records;
    is_ring_ = old->ring_chunks != 0;
    const format::FileHeader header = {.architecture = old->architecture,
                                       .clock = old->clock,
                                       .ring_bytes = is_ring_ ? kChunkSize : 0,
                                       .realtime_offset_ns = old->realtime_offset_ns,
                                       .boottime_offset_ns = old->boottime_offset_ns,
                                       .clock_read_ps = old->clock_read_ps,
                                       .ending_code = old->ending_code,
                                       .ending = old->ending,
                                       .losses = {.events = old->dropped_events,
                                                  .definitions = old->dropped_definitions,
                                                  .switches = old->lost_switches,
                                                  .growth_error = old->growth_error}};
    const std::span samples(old->samples);
    reader_.emplace(destination_, header,
                    samples.first(std::min<size_t>(old->sample_count, samples.size())));
    reader_->merger().wait_for_definitions();
    reader_->catalog().take_roles_from_names();
  }

  void add_chunk(format::ChunkHeader header, std::span<const std::byte> content) {
    // The last may have been claimed by a writer that was killed before it wrote to it.
    if (header.kind == ChunkKind::unused && header.fill == 0 && number_ < chunk_count_) {
      ++reader_->health()[Stat::damaged_chunks];
    }
    header.continues =
        reader_->catalog().awaits_rest_of_definition(header.identity.process) ? 1 : 0;
    RawChunk chunk = reader_->keep_chunk(header, content, step().offset,
                                         content.size() < content_size(header, kChunkHeaderSize));
    if (header.kind != version_1::kSwitches) {
      reader_->add_chunk(std::move(chunk));
    } else if (is_ring_) {
      ring_switches_.push_back(std::move(chunk));
    } else {
      add_switches(std::move(chunk));
      next_switch_ns_ = INT64_MAX;
      if (content.size() == version_1::kSwitchesPerChunk * sizeof(SwitchRecord)) {
        next_switch_ns_ = load<int64_t>(content.last(sizeof(SwitchRecord)));
      }
    }
    const bool is_timed = header.kind == ChunkKind::events || header.kind == version_1::kSwitches;
    if (is_timed && !is_ring_ && reader_->clock().time_of(header.opened) < next_switch_ns_) {
      reader_->merger().advance_to(header.opened);
    }
  }

  void add_switches(RawChunk chunk) {
    // In a ring, the chunk may have held events before.
    reader_->health()[Stat::overwritten_events] += format::events_ever(chunk.header.fill);
    switches_ += chunk.content.size / sizeof(SwitchRecord);
    reader_->merger().outside().add_switches(std::move(chunk.content), sizeof(SwitchRecord));
  }

  Destination destination_;
  std::optional<Reader> reader_;
  std::optional<format::ChunkHeader> header_;  ///< of the chunk whose content is wanted
  uint64_t number_ = 0;                        ///< of that chunk, from 1
  uint64_t chunk_count_ = 0;
  bool is_ring_ = false;
  std::vector<RawChunk> ring_switches_;
  uint64_t switches_ = 0;
  uint64_t switches_ever_ = 0;
  int64_t next_switch_ns_ = INT64_MAX;  ///< a chunk that is yet to come may have one from then on
};

}  // namespace

std::unique_ptr<Scanner> scan_version_1(const Destination& destination) {
  return std::make_unique<Version1>(destination);
}

}  // namespace jitprobe::trace::jpt
