#include "recorder/places/hit_log.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "probes/stored_values.h"
#include "recorder/clock_samples.h"

namespace jitprobe::places {
namespace {

constexpr size_t kMostReports = 20;
constexpr size_t kRunSize = format::kChunkSize - sizeof(format::ChunkHeader) - 8;

template <typename T>
void append(std::vector<std::byte>& bytes, const T& value) {
  const auto added = std::as_bytes(std::span(&value, 1));
  bytes.insert(bytes.end(), added.begin(), added.end());
}

void turn_into_ticks(std::span<std::byte> records, const format::FileHeader& header,
                     uint64_t& last) {
  for (; !records.empty(); records = records.subspan(load<format::RecordHeader>(records).size)) {
    const auto time = records.subspan(sizeof(format::RecordHeader));
    last = std::max(last, ticks_at(header, load<uint64_t>(time)));
    std::memcpy(time.data(), &last, sizeof last);
  }
}

}  // namespace

uint32_t HitLog::define(SiteDefinition definition) {
  const auto site = static_cast<uint32_t>(std::ranges::find(sites_, definition) - sites_.begin());
  if (site == sites_.size()) sites_.push_back(std::move(definition));
  return site;
}

void HitLog::add(uint32_t site, const perf::RecordId& id, const format::TaskName& process_name,
                 const format::TaskName& thread_name, std::span<const std::byte> values) {
  Process& process = processes_[id.pid];
  process.name = process_name;
  const auto [entry, is_new] = process.ids.try_emplace(site, process.sites.size() + 1);
  if (is_new) {
    process.sites.push_back(site);
    process.counts.push_back(0);
  }
  if (sites_[site].kind == ProbeKind::count) return void(++process.counts[entry->second - 1]);

  const uint32_t size = format::record_size(true, static_cast<uint32_t>(values.size()));
  std::vector<Run>& runs = process.threads[id.tid].runs;
  if (runs.empty() || runs.back().records.size() + size > kRunSize) {
    append(runs.emplace_back().records,
           format::thread_record(id.monotonic_ns, id.tid, thread_name));
  }
  std::vector<std::byte>& records = runs.back().records;
  const size_t end = records.size() + size;
  append(records, format::record_header(entry->second, true, size));
  append(records, id.monotonic_ns);
  records.insert(records.end(), values.begin(), values.end());
  records.resize(end);
  ++runs.back().hits;
}

void HitLog::report(const std::string& reason) {
  if (reported_.size() > kMostReports || !reported_.insert(reason).second) return;
  unwritten_reports_.push_back(reported_.size() > kMostReports ? "--at has missed yet more"
                                                               : reason);
}

void HitLog::write(const Source::Outlet& outlet, uint32_t pid, Process& process) {
  if (process.number == 0) process.number = outlet.add_process({.pid = pid, .name = process.name});
  while (process.sites_written < process.sites.size()) {
    SiteDefinition site = sites_[process.sites[process.sites_written]];
    site.id = ++process.sites_written;
    if (site.kind == ProbeKind::count) site.counter = site.id;
    outlet.writer->define(process.number, encode(site));
  }
  for (Thread& thread : std::views::values(process.threads)) {
    for (Run& run : std::exchange(thread.runs, {})) {
      turn_into_ticks(run.records, *outlet.header, thread.last_ticks);
      outlet.writer->add_events(process.number, run.records, run.hits);
    }
  }
  if (!outlet.is_last) return;
  const CounterTotals totals = CounterTotals::of(1, process.counts);
  if (!totals.packed.empty()) outlet.writer->define(process.number, encode(totals));
}

uint64_t HitLog::write(const Source::Outlet& outlet) {
  for (std::string& reason : std::exchange(unwritten_reports_, {})) {
    if (outlet.writer != nullptr) outlet.writer->define(0, encode(LossReport{std::move(reason)}));
  }
  for (auto& [pid, process] : processes_) {
    if (outlet.writer != nullptr) write(outlet, pid, process);
    for (Thread& thread : std::views::values(process.threads)) {
      for (const Run& run : std::exchange(thread.runs, {})) without_room_ += run.hits;
    }
  }
  return without_room_;
}

}  // namespace jitprobe::places
