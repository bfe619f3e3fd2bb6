#include "trace/metatrace.h"

#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include "probes/definitions.h"
#include "runtime/format.h"

namespace jitprobe::trace {
namespace {

using format::ChunkKind;
using format::kChunkSize;

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// One process with one thread.
class FileWriter {
 public:
  explicit FileWriter(uint64_t start_time) : start_time_(start_time), file_(kChunkSize) {}

  void define(const SiteDefinition& site) {
    const std::string definition = encode(site);
    append(ChunkKind::definitions, bytes_of(static_cast<uint32_t>(definition.size())) + definition,
           start_time_);
  }

  void add_event(uint32_t site, uint64_t time, const std::string& values) {
    const uint32_t size = format::record_size(true, static_cast<uint32_t>(values.size()));
    std::string record =
        bytes_of(format::record_header(site, true, size)) + bytes_of(time) + values;
    record.resize(size);
    append(ChunkKind::events, record, time);
  }

  std::vector<std::byte> finish() {
    const auto header = std::make_unique<format::FileHeader>();
    header->magic = format::kMagic;
    header->version = format::kVersion;
    header->architecture = format::Architecture::x86_64;  // It has no code, so any will do.
    header->clock = format::Clock::monotonic;
    header->chunk_count = (file_.size() / kChunkSize) - 1;
    header->ending = format::Ending::closed;
    header->sample_count = 1;
    header->samples[0] = {start_time_, start_time_};
    std::memcpy(file_.data(), header.get(), sizeof *header);
    return std::move(file_);
  }

 private:
  static constexpr format::TaskName kName = {"trace_processor"};

  void append(ChunkKind kind, std::string_view bytes, uint64_t time) {
    if (kind != chunk_.kind || format::used_bytes(chunk_.fill) + bytes.size() >= kChunkSize) {
      open_chunk(kind, time);
    }
    if (kind == ChunkKind::events) chunk_.fill += format::fill_of_event(0);
    commit(bytes);
  }

  void open_chunk(ChunkKind kind, uint64_t time) {
    chunk_ = {.fill = sizeof chunk_,
              .opened = time,
              .kind = kind,
              .number = static_cast<uint32_t>((file_.size() / kChunkSize) - 1),
              .identity = {.process = 1, .pid = 1, .name = kName}};
    file_.resize(file_.size() + kChunkSize);
    if (kind != ChunkKind::events) return;
    const auto header =
        format::record_header(format::kThreadSite, true, sizeof(format::ThreadRecord));
    commit(
        bytes_of(format::ThreadRecord{.header = header, .ticks = time, .tid = 1, .name = kName}));
  }

  void commit(std::string_view bytes) {
    std::byte* chunk = &file_[file_.size() - kChunkSize];
    std::memcpy(chunk + format::used_bytes(chunk_.fill), bytes.data(), bytes.size());
    chunk_.fill += bytes.size();
    std::memcpy(chunk, &chunk_, sizeof chunk_);
  }

  uint64_t start_time_;
  std::vector<std::byte> file_;
  format::ChunkHeader chunk_{};
};

SiteDefinition site_of(uint32_t id, const std::string& name, bool has_detail) {
  SiteDefinition site = {
      .id = id, .kind = name.empty() ? ProbeKind::end : ProbeKind::begin, .name = name};
  if (has_detail) {
    site.fields = {{.kind = FieldKind::formatted, .text = "detail"}};
    site.value_bytes = sizeof(FormattedValue);
  }
  return site;
}

}  // namespace

Metatrace::Metatrace() : start_time_(now()) {}

void Metatrace::begin(std::string_view name, std::string_view detail) {
  events_.reserve(std::bit_ceil(events_.size() + depth_ + 2));
  events_.push_back({now(), std::string(name), std::string(detail.substr(0, kMaxDetail))});
  ++depth_;
}

void Metatrace::end() noexcept {
  events_.push_back({now()});
  --depth_;
}

std::vector<std::byte> Metatrace::file() const {
  FileWriter writer(start_time_);
  std::map<std::pair<std::string_view, bool>, uint32_t> sites;
  for (const Event& event : events_) {
    const auto id = static_cast<uint32_t>(sites.size() + 1);
    if (sites.try_emplace({event.name, !event.detail.empty()}, id).second) {
      writer.define(site_of(id, event.name, !event.detail.empty()));
    }
  }
  for (const auto& [time, name, detail] : events_) {
    const FormattedValue value = {.text_offset = sizeof value,
                                  .text_size = static_cast<uint32_t>(detail.size())};
    writer.add_event(sites[{name, !detail.empty()}], time,
                     detail.empty() ? "" : bytes_of(value) + detail);
  }
  return writer.finish();
}

}  // namespace jitprobe::trace
