#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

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
  header_->magic = format::kMagic;
  header_->version = format::kVersion;
  header_->architecture = format::Architecture::x86_64;
  header_->clock = format::Clock::counter;
  header_->ending = format::Ending::exited;
  header_->sample_count = 2;
  header_->samples = {{{1000, 1000}, {2000, 2000}}};
}

BuiltChunk& TraceBuilder::chunk(format::ChunkKind kind, format::ProcessIdentity identity,
                                uint64_t opened) {
  ++header_->chunk_count;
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
  std::string file = bytes_of(*header_);
  file.resize(format::kChunkSize);
  for (const BuiltChunk& chunk : chunks_) {
    const size_t end = file.size() + format::kChunkSize;
    file += bytes_of(chunk.header) + chunk.content;
    // What lies past `fill` is undefined.
    file.resize(end, chunk.header.kind == format::ChunkKind::counters ? '\0' : '\x5a');
  }
  return file;
}

}  // namespace jitprobe::test
