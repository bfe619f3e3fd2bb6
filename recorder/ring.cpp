#include "recorder/ring.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "probes/definitions.h"
#include "probes/stored_values.h"
#include "recorder/blocks/block_reading.h"
#include "recorder/blocks/packing.h"
#include "recorder/pruning.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using format::BlockHeader;
using format::BlockKind;

constexpr uint64_t kLeastGarbage = 128 << 10;
constexpr size_t kLargestWrite = 256 << 10;

std::span<const std::byte> content_of(std::span<const std::byte> block) {
  const auto content = block.subspan(sizeof(BlockHeader));
  return content.first(std::min<uint64_t>(load<BlockHeader>(block).size, content.size()));
}

std::vector<std::byte> records_of(std::vector<std::byte> block) {
  block.resize(block.size() + blocks::kUnpackingSlack);
  const auto content = content_of(std::span(block).first(block.size() - blocks::kUnpackingSlack));
  if (load<BlockHeader>(block).is_packed == 0) return {content.begin(), content.end()};
  std::vector<std::byte> records(blocks::kMaxRecordBytes);
  records.resize(blocks::unpack(content, records));
  return records;
}

/// Each event's offset and site.
std::vector<std::pair<size_t, uint32_t>> events_in(std::span<const std::byte> records) {
  std::vector<std::pair<size_t, uint32_t>> events;
  for (size_t offset = 0; offset + sizeof(format::RecordHeader) <= records.size();) {
    const auto header = load<format::RecordHeader>(records.subspan(offset));
    if (!format::is_sound(header, records.size() - offset)) break;
    if (is_event(header)) events.emplace_back(offset, header.site);
    offset += header.size;
  }
  return events;
}

}  // namespace

Ring::Ring(TraceFile& file, BlockHeap& heap)
    : file_(file), heap_(heap), size_(file.header().ring_bytes) {}

void Ring::note_block(const BlockHeap::Block& block) {
  if (block.kind == BlockKind::definitions) {
    definitions_.push_back(block.offset);
    definition_bytes_ += block.size;
  } else {
    events_.emplace(block.last_ticks, block);
    event_bytes_ += block.size;
  }
}

void Ring::note_definitions(std::string_view piece) {
  if (has_garbage_) return;
  DefinitionStream().add(piece, false, [&](std::string_view definition) {
    has_garbage_ = has_garbage_ || may_outdate_others(definition);
  });
}

Ring::Events::iterator Ring::drop(Events::iterator block) {
  heap_.free(block->second.offset);
  event_bytes_ -= block->second.size;
  return events_.erase(block);
}

void Ring::drop_oldest_events() {
  while (event_bytes_ > size_ && events_.size() > 1) drop(events_.begin());
}

bool Ring::is_pruning_due() const {
  return has_garbage_ &&
         definition_bytes_ >
             bytes_after_pruning_ + std::max({bytes_after_pruning_ / 2, size_ / 2, kLeastGarbage});
}

/// An event takes up the ring with the definitions that only events need. The largest of those is
/// free, or one large piece of dead code would leave room for nothing.
void Ring::keep_latest_events(Pruning& pruning, blocks::BlockWriter& writer) {
  uint64_t used = 0;
  uint64_t largest = 0;
  const auto is_full = [&] { return used - largest > size_; };
  auto oldest_kept = events_.end();
  for (; oldest_kept != events_.begin() && !is_full(); --oldest_kept) {
    const BlockHeap::Block block = std::prev(oldest_kept)->second;
    if (block.kind != BlockKind::events) {
      used += block.size;
      continue;
    }
    std::vector<std::byte> bytes = heap_.read(block.offset);
    const uint32_t process = load<BlockHeader>(bytes).process;
    const std::vector<std::byte> records = records_of(std::move(bytes));
    const auto events = events_in(records);
    pruning.keep_process(process);
    size_t first = events.size();
    for (; first > 0 && !is_full(); --first) {
      const uint64_t cost = pruning.keep_site(process, events[first - 1].second);
      used +=
          cost + (block.size * first / events.size()) - (block.size * (first - 1) / events.size());
      largest = std::max(largest, cost);
    }
    if (first == 0) continue;
    writer.add_events_again(process, blocks::records_from(records, events[first].first),
                            static_cast<uint32_t>(events.size() - first));
    break;
  }
  for (auto block = events_.begin(); block != oldest_kept;) block = drop(block);
}

void Ring::prune(blocks::BlockWriter& writer, const std::set<uint32_t>& live_processes) {
  const std::vector<uint64_t> old = std::exchange(definitions_, {});
  definition_bytes_ = 0;
  std::map<uint32_t, DefinitionStream> streams;
  const auto store = [&] { heap_.store(writer, [&](const auto& block) { note_block(block); }); };
  const auto for_each_definition = [&](const Pruning::Visit& visit) {
    streams.clear();
    for (const uint64_t offset : old) {
      const std::vector<std::byte> block = heap_.read(offset);
      const auto header = load<BlockHeader>(block);
      const auto content = content_of(block);
      streams[header.process].add({reinterpret_cast<const char*>(content.data()), content.size()},
                                  header.continues != 0,
                                  [&](std::string_view each) { visit(header.process, each); });
      if (writer.size() > kLargestWrite) store();
    }
  };
  if (process_of_the_ended_ == 0)
    process_of_the_ended_ = ++shared(file_.header().pool.process_count);

  Pruning pruning(for_each_definition, live_processes);
  keep_latest_events(pruning, writer);
  writer.begin_epoch();
  pruning.write(writer, process_of_the_ended_, std::max(size_ / 4, kLeastGarbage));
  for (const auto& [process, stream] : streams) {
    if (live_processes.contains(process))
      writer.add_definitions(process, stream.unfinished(), false);
  }
  store();
  writer.update(file_.header());
  for (const uint64_t offset : old) heap_.free(offset);
  bytes_after_pruning_ = definition_bytes_;
  has_garbage_ = false;
}

}  // namespace jitprobe
