#include "runtime/switches/switch_recorder.h"

#include <jitprobe/exception.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

using format::SwitchKind;
using format::SwitchRecord;
using Event = PerfBuffer::Event;

constexpr int kPeriodMs = 20;
/// Another CPU may have read the clock for a record that it has not yet written.
constexpr uint64_t kSettlingNs = 10'000'000;

uint64_t time_of(const Event& event) { return event.record.monotonic_ns; }

}  // namespace

SwitchRecorder::SwitchRecorder(const std::filesystem::path& trace) {
  const long cpus = sysconf(_SC_NPROCESSORS_CONF);
  for (int cpu = 0; cpu < cpus; ++cpu) buffers_.emplace_back(cpu);
  int error = 0;
  recording_.reset(Recording::open(trace.c_str(), {}, error));
  if (!recording_) throw Exception(std::strerror(error));
  stop_event_ = eventfd(0, EFD_CLOEXEC);
  if (stop_event_ < 0) throw Exception(std::strerror(errno));
  chunk_ = recording_->claim(format::ChunkKind::switches);
}

SwitchRecorder::~SwitchRecorder() {
  stop();
  close(stop_event_);
}

void SwitchRecorder::start() { drainer_ = std::thread(&SwitchRecorder::drain_until_stopped, this); }

void SwitchRecorder::stop() {
  if (!drainer_.joinable()) return;
  eventfd_write(stop_event_, 1);
  drainer_.join();
}

uint64_t SwitchRecorder::finish() {
  stop();
  drain(UINT64_MAX);
  recording_.reset();
  return switches_;
}

void SwitchRecorder::drain_until_stopped() {
  std::vector<pollfd> watched = {{.fd = stop_event_, .events = POLLIN}};
  for (const PerfBuffer& buffer : buffers_) {
    watched.push_back({.fd = buffer.descriptor(), .events = POLLIN});
  }
  while (watched[0].revents == 0) {
    poll(watched.data(), watched.size(), kPeriodMs);
    drain(monotonic_ns() - kSettlingNs);
  }
}

void SwitchRecorder::drain(uint64_t horizon) {
  bool has_news = false;
  for (PerfBuffer& buffer : buffers_) {
    const size_t known = pending_.size();
    buffer.drain(pending_);
    has_news |= pending_.size() > known;
  }
  if (has_news) std::ranges::stable_sort(pending_, {}, time_of);
  const auto unsettled = std::ranges::lower_bound(pending_, horizon, {}, time_of);
  for (const Event& event : std::span(pending_.begin(), unsettled)) handle(event);
  pending_.erase(pending_.begin(), unsettled);

  uint64_t lost = without_room_;
  for (const PerfBuffer& buffer : buffers_) lost += buffer.lost();
  shared(recording_->header().lost_switches) = lost;
}

void SwitchRecorder::handle(const Event& event) {
  SwitchRecord record = event.record;
  const bool is_first = !std::exchange(has_begun_, true);
  if (event.is_renaming) {
    names_[record.tid] = record.name;
    // Recording comes on in the middle of the program's first turn, just before exec names it.
    if (!is_first) return;
    record.kind = SwitchKind::in;
  }
  if (record.kind == SwitchKind::created) {
    const format::TaskName inherited = names_[event.creator_tid];
    names_[record.tid] = inherited;
  }
  record.name = names_[record.tid];
  if (record.kind == SwitchKind::exited) names_.erase(record.tid);
  if (record.kind == SwitchKind::blocked || record.kind == SwitchKind::preempted) ++switches_;
  write(record);
}

void SwitchRecorder::write(const SwitchRecord& record) {
  if (chunk_ == nullptr) {
    ++without_room_;
    return;
  }
  const uint32_t used = format::used_bytes(chunk_->fill);
  std::memcpy(reinterpret_cast<std::byte*>(chunk_) + used, &record, sizeof record);
  shared(chunk_->fill) += sizeof record;
  ++shared(recording_->header().switch_records);
  // At once, since a reader that streams holds back all hits until it sees the next chunk.
  if (used + (2 * sizeof record) >= format::kChunkSize) chunk_ = recording_->exchange(*chunk_);
}

}  // namespace jitprobe
