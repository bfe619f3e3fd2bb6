#include "trace/metatrace.h"

#include <bit>
#include <chrono>
#include <map>
#include <utility>

#include "probes/definitions.h"
#include "recorder/blocks/block_reading.h"
#include "recorder/blocks/block_writer.h"

namespace jitprobe::trace {
namespace {

constexpr uint32_t kProcess = 1;
constexpr format::TaskName kName = {"trace_processor"};

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string record_of(uint32_t site, uint64_t time, const std::string& values) {
  const uint32_t size = format::record_size(true, static_cast<uint32_t>(values.size()));
  std::string record = bytes_of(format::record_header(site, true, size)) + bytes_of(time) + values;
  record.resize(size);
  return record;
}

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
  blocks::BlockWriter writer(start_time_);
  writer.define(kProcess, encode(ProcessDefinition::of({.pid = 1, .name = kName})));
  std::map<std::pair<std::string_view, bool>, uint32_t> sites;
  std::string records;
  uint32_t count = 0;
  const auto write_records = [&] {
    if (count > 0) writer.add_events(kProcess, std::as_bytes(std::span(records)), count);
    count = 0;
  };
  for (const auto& [time, name, detail] : events_) {
    const auto [site, is_new] = sites.try_emplace({name, !detail.empty()}, sites.size() + 1);
    if (is_new) writer.define(kProcess, encode(site_of(site->second, name, !detail.empty())));
    const FormattedValue value = {.text_offset = sizeof value,
                                  .text_size = static_cast<uint32_t>(detail.size())};
    const std::string record =
        record_of(site->second, time, detail.empty() ? "" : bytes_of(value) + detail);
    if (records.size() + record.size() > blocks::kMaxRecordBytes) write_records();
    if (count++ == 0) records = bytes_of(format::thread_record(time, 1, kName));
    records += record;
  }
  write_records();
  return writer.whole_trace({.architecture = format::Architecture::x86_64,  // It has no code.
                             .clock = format::Clock::monotonic,
                             .sample_count = 1,
                             .samples = {{{start_time_, start_time_}}},
                             .ending = format::Ending::closed});
}

}  // namespace jitprobe::trace
