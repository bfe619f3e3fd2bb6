#include "tests/support/trace_builder.h"

#include <algorithm>
#include <set>

#include "recorder/blocks/block_writer.h"

namespace jitprobe::test {
namespace {

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
std::vector<T> array_in(const std::string& bytes) {
  std::vector<T> all(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(T));
  return all;
}

std::string text_of(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string whole_chunk(const BuiltChunk& chunk, size_t header_size) {
  std::string bytes = bytes_of(chunk.header).substr(0, header_size) + chunk.content;
  // What lies past `fill` is undefined.
  bytes.resize(format::kChunkSize,
               chunk.header.kind == format::ChunkKind::counters ? '\0' : '\x5a');
  return bytes;
}

constexpr uint64_t kRun = 77;

}  // namespace

BuiltChunk& BuiltChunk::append(std::string_view bytes) {
  content += bytes;
  if (sizeof header + content.size() >= format::kChunkSize) throw Exception("the chunk is full");
  header.fill += bytes.size();
  return *this;
}

BuiltChunk& BuiltChunk::thread(uint32_t tid, uint64_t ticks, std::string_view name) {
  format::ThreadRecord record = {{format::kThreadSite, sizeof record, 0}, ticks, tid};
  name.copy(record.name.data(), record.name.size());
  return append(bytes_of(record));
}

BuiltChunk& BuiltChunk::hit(uint32_t site, std::optional<uint64_t> ticks,
                            const std::vector<uint64_t>& values) {
  std::string rest = ticks ? bytes_of(*ticks) : "";
  for (const uint64_t value : values) rest += bytes_of(value);
  const format::RecordHeader record = {site, static_cast<uint16_t>(sizeof record + rest.size()),
                                       ticks ? uint16_t{0} : format::kUntimed};
  header.fill += format::kChunkSize;
  return append(bytes_of(record) + rest);
}

format::ProcessIdentity process(uint32_t number, uint32_t parent, uint32_t first_id) {
  return {number, parent, first_id, 100 * number, {'j', 'i', 't'}};
}

SiteDefinition rax_site(uint32_t id, std::string name) {
  return {.id = id,
          .name = std::move(name),
          .fields = {{.kind = FieldKind::integer, .text = "rax", .size = 8}},
          .value_bytes = 8};
}

std::string framed(const std::string& definition) {
  return bytes_of(static_cast<uint32_t>(definition.size())) + definition;
}

TraceBuilder::TraceBuilder() {
  header_->architecture = format::Architecture::x86_64;
  header_->clock = format::Clock::counter;
  header_->ending = format::Ending::exited;
  header_->sample_count = 2;
  header_->samples = {{{1000, 1000}, {2000, 2000}}};
}

BuiltChunk& TraceBuilder::chunk(format::ChunkKind kind, format::ProcessIdentity identity,
                                uint64_t opened) {
  chunks_.push_back({{.fill = sizeof(format::ChunkHeader),
                      .opened = opened,
                      .kind = kind,
                      .identity = identity}});
  return chunks_.back();
}

BuiltChunk& TraceBuilder::events(uint32_t tid, uint64_t opened, format::ProcessIdentity identity) {
  return chunk(format::ChunkKind::events, identity, opened).thread(tid, opened);
}

void TraceBuilder::define(const std::vector<SiteDefinition>& sites,
                          format::ProcessIdentity identity) {
  BuiltChunk& definitions = chunk(format::ChunkKind::definitions, identity);
  for (const SiteDefinition& site : sites) definitions.append(framed(encode(site)));
}

void TraceBuilder::counters(uint32_t first_counter, const std::vector<uint64_t>& counts,
                            format::ProcessIdentity identity) {
  BuiltChunk& counters = chunk(format::ChunkKind::counters, identity);
  counters.header.first_counter = first_counter;
  for (const uint64_t count : counts) counters.content += bytes_of(count);
}

std::string TraceBuilder::bytes() const {
  blocks::BlockWriter writer(kRun);
  std::set<uint32_t> defined;
  for (const auto& [header, content] : chunks_) {
    const uint32_t number = header.identity.process;
    if (header.kind == kSwitches) {
      writer.add_switches(array_in<format::SwitchRecord>(content), header.opened);
      continue;
    }
    if (defined.insert(number).second) {
      writer.define(number, encode(ProcessDefinition::of(header.identity)));
    }
    if (header.kind == format::ChunkKind::definitions) {
      writer.add_definitions(number, content, header.continues != 0);
    } else if (header.kind == format::ChunkKind::counters) {
      writer.define(number,
                    encode(CounterTotals::of(header.first_counter, array_in<uint64_t>(content))));
    } else {
      writer.add_events(number, std::as_bytes(std::span(content)),
                        format::events_ever(header.fill));
    }
  }
  return text_of(writer.whole_trace(*header_));
}

std::string TraceBuilder::unpacked_bytes() const {
  format::FileHeader header = *header_;
  header.overflow_chunks = chunks_.size();
  std::string file = text_of(blocks::BlockWriter(kRun).whole_trace(header));
  file.resize(format::kChunkSize);
  for (BuiltChunk chunk : chunks_) {
    chunk.header.number = file.size() / format::kChunkSize;
    file += whole_chunk(chunk, sizeof chunk.header);
  }
  return file;
}

std::string TraceBuilder::version_1_bytes() const {
  namespace old = trace::jpt::version_1;
  const format::FileHeader& now = *header_;
  old::FileHeader header = {.magic = format::kMagic,
                            .version = 1,
                            .architecture = now.architecture,
                            .clock = now.clock,
                            .ring_chunks = now.ring_bytes / format::kChunkSize,
                            .chunk_count = chunks_.size(),
                            .dropped_events = now.losses.events,
                            .dropped_definitions = now.losses.definitions,
                            .growth_error = now.losses.growth_error,
                            .ending = now.ending,
                            .ending_code = now.ending_code,
                            .sample_count = static_cast<uint32_t>(now.sample_count),
                            .clock_read_ps = now.clock_read_ps};
  std::ranges::copy(now.samples, header.samples.begin());
  std::string file = bytes_of(header);
  file.resize(format::kChunkSize);
  for (BuiltChunk chunk : chunks_) {
    if (chunk.header.fill > 0) chunk.header.fill -= sizeof chunk.header - old::kChunkHeaderSize;
    file += whole_chunk(chunk, old::kChunkHeaderSize);
  }
  return file;
}

}  // namespace jitprobe::test
