#include "recorder/samples/sampler.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "recorder/perf/perf_events.h"
#include "recorder/samples/attaching.h"
#include "recorder/samples/processes.h"
#include "recorder/samples/sample_namer.h"
#include "runtime/clock.h"
#include "runtime/code_log.h"
#include "runtime/hit_safe.h"

namespace jitprobe::sampling {
namespace {

constexpr auto kPause = std::chrono::milliseconds(10);
/// Samples wait so long for the engine to tell of their code.
constexpr uint64_t kPatienceNs = 20'000'000;
/// A block of few samples would be mostly headers, and the first stack of each thread.
constexpr uint64_t kNsPerBlock = 100'000'000;
constexpr size_t kMostWaitingBytes = 128 << 20;

using perf::KeptRecord;

class Sampler : public Source {
 public:
  explicit Sampler(SamplerOptions options)
      : ring_bytes_(options.ring_bytes),
        namer_(1'000'000'000 / options.rate, options.ring_bytes),
        events_([this](size_t size) { return namer_.attributes(size); }, perf::large_buffer_size()),
        processes_(std::move(options.engines), code_log::kForSamples) {
    if (options.pid) {
      attach(*options.pid, events_, processes_, [&](const perf::Record& record) { keep(record); });
    }
    const SignalsBlocked blocked;
    thread_ = std::thread(&Sampler::run_thread, this);
  }
  ~Sampler() override { stop(); }

  uint64_t drain(const Outlet& outlet) override {
    if (thread_.joinable()) collect();
    if (outlet.is_last) stop();
    const std::scoped_lock lock(mutex_);
    for (const blocks::SampleBlock& block : std::exchange(shared_.blocks, {})) {
      outlet.writer != nullptr ? outlet.writer->add_samples(block, outlet.ticks)
                               : void(shared_.lost += block.count);
    }
    // The ring then always holds a start, and has lost at most a quarter before it.
    if (outlet.writer != nullptr && ring_bytes_ != 0 &&
        outlet.writer->size_ever() - size_at_start_ > ring_bytes_ / 4) {
      size_at_start_ = outlet.writer->size_ever();
      shared_.wants_fresh_start = true;
    }
    shared(outlet.losses.samples) = shared_.lost + events_.lost();
    shared(outlet.losses.symbols) = shared_.unusable_symbols;
    return shared_.encoded_until;
  }

 private:
  void keep(const perf::Record& record) {
    const bool has_no_room =
        record.header.type == PERF_RECORD_SAMPLE && shared_.waiting_bytes > kMostWaitingBytes;
    if (has_no_room || record.header.type == PERF_RECORD_THROTTLE) return void(++shared_.lost);
    shared_.waiting_bytes += record.body.size();
    shared_.records.emplace_back(record);
  }

  void collect() {
    const uint64_t now = monotonic_ns();
    const std::scoped_lock lock(mutex_);
    events_.drain([&](const perf::Record& record) { keep(record); });
    shared_.collected_until = now;
  }

  void stop() {
    if (!thread_.joinable()) return;
    {
      const std::scoped_lock lock(mutex_);
      shared_.is_stopping = true;
    }
    has_stopped_.notify_one();
    thread_.join();
  }

  void run_thread() {
    pthread_setname_np(pthread_self(), "jitprobe names");
    std::unique_lock lock(mutex_);
    for (bool is_last = false; !is_last;) {
      is_last = has_stopped_.wait_for(lock, kPause, [&] { return shared_.is_stopping; });
      const uint64_t horizon =
          is_last ? UINT64_MAX
                  : shared_.collected_until - std::min(shared_.collected_until, kPatienceNs);
      std::ranges::move(std::exchange(shared_.records, {}), std::back_inserter(pending_));
      shared_.waiting_bytes = 0;
      if (std::exchange(shared_.wants_fresh_start, false)) namer_.start_afresh();
      lock.unlock();
      const uint64_t failed = handle_until(horizon);
      lock.lock();
      shared_.lost += failed;
      shared_.unusable_symbols = processes_.unusable_symbols();
      if (horizon - shared_.encoded_until < kNsPerBlock && ring_bytes_ == 0) continue;
      std::ranges::move(namer_.encoder().take_blocks(), std::back_inserter(shared_.blocks));
      shared_.encoded_until = horizon;
    }
  }

  /// Returns how many records found no memory.
  uint64_t handle_until(uint64_t horizon) {
    std::ranges::stable_sort(pending_, {}, &KeptRecord::time);
    const auto unsettled = std::ranges::lower_bound(pending_, horizon, {}, &KeptRecord::time);
    uint64_t left = unsettled - pending_.begin();
    try {
      processes_.read_announcements();
      for (const KeptRecord& kept : std::span(pending_.begin(), unsettled)) {
        handle(kept.view());
        --left;
      }
      processes_.advance_to(horizon);
    } catch (const std::bad_alloc&) {
      namer_.start_afresh();
    }
    pending_.erase(pending_.begin(), unsettled);
    return left;
  }

  void handle(const perf::Record& record) {
    if (record.header.type != PERF_RECORD_SAMPLE) return processes_.apply(record);
    symbols::AddressSpace& space = processes_.space_of(record.id);
    namer_.add(record, processes_.name_of(record.id), space);
  }

  const uint64_t ring_bytes_;
  SampleNamer namer_;
  perf::Events events_;
  Processes processes_;
  std::vector<KeptRecord> pending_;
  uint64_t size_at_start_ = 0;

  std::mutex mutex_;
  std::condition_variable has_stopped_;
  struct {
    std::vector<KeptRecord> records;
    size_t waiting_bytes = 0;
    uint64_t collected_until = 0;
    bool wants_fresh_start = false;
    bool is_stopping = false;

    std::vector<blocks::SampleBlock> blocks;
    uint64_t encoded_until = 0;
    uint64_t lost = 0;
    uint64_t unusable_symbols = 0;
  } shared_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Source> make_sampler(SamplerOptions options) {
  return std::make_unique<Sampler>(std::move(options));
}

}  // namespace jitprobe::sampling
