#include "recorder/places/watcher.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "recorder/places/finder.h"
#include "recorder/places/pauses.h"
#include "recorder/samples/attaching.h"
#include "runtime/clock.h"
#include "runtime/code_log.h"
#include "runtime/hit_safe.h"

namespace jitprobe::places {
namespace {

using perf::KeptRecord;

constexpr auto kLongestSleep = std::chrono::milliseconds(2);

perf_event_attr describe_mappings(size_t /*buffer_size*/) {
  perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
  attributes.mmap = attributes.mmap2 = 1;
  return attributes;
}

class Watcher : public Source {
 public:
  explicit Watcher(WatcherOptions options)
      : finder_(options.places, breakpoints_, log_),
        processes_(std::move(options.engines), code_log::kForPlaces, &finder_) {
    if (options.pid) {
      sampling::attach(*options.pid, events_, processes_,
                       [&](const perf::Record& record) { pending_.emplace_back(record); });
      catch_up();
    }
    finder_.begin();
    const SignalsBlocked blocked;
    thread_ = std::thread(&Watcher::run_thread, this);
  }
  ~Watcher() override { stop(); }

  uint64_t drain(const Outlet& outlet) override {
    if (outlet.is_last) stop();
    // Reading a large program's symbols must not hold up the recorder's thread.
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return given_until_;
    const uint64_t lost = log_.write(outlet) + events_.lost() + throttled_;
    shared(outlet.losses.events) += lost - std::exchange(lost_, lost);
    return given_until_ = handled_until_ - std::min(handled_until_, kSettlingNs);
  }

 private:
  void stop() {
    if (!thread_.joinable()) return;
    is_stopping_ = true;
    thread_.join();
    catch_up();
    breakpoints_.remove_all();
    finder_.finish();
  }

  void run_thread() {
    pthread_setname_np(pthread_self(), "jitprobe places");
    while (!is_stopping_) {
      // They go on when it is destroyed.
      const std::deque<Pause> paused = pauses_.wait(kLongestSleep);
      const std::scoped_lock lock(mutex_);
      catch_up();
      for (const Pause& pause : paused) breakpoints_.note_pause(pause.pid, pause.address);
    }
  }

  void catch_up() {
    const uint64_t now = monotonic_ns();
    events_.drain([&](const perf::Record& record) { pending_.emplace_back(record); });
    processes_.read_announcements();
    processes_.look_for_maps();
    std::ranges::stable_sort(pending_, {}, &KeptRecord::time);
    const auto later = std::ranges::lower_bound(pending_, now, {}, &KeptRecord::time);
    for (const KeptRecord& kept : std::span(pending_.begin(), later)) {
      if (kept.header.type == PERF_RECORD_THROTTLE) ++throttled_;
      kept.header.type == PERF_RECORD_SAMPLE ? breakpoints_.note_hit(kept.view(), processes_)
                                             : processes_.apply(kept.view());
    }
    pending_.erase(pending_.begin(), later);
    processes_.advance_to(now);
    handled_until_ = now;
  }

  std::mutex mutex_;
  perf::Events events_{describe_mappings, perf::large_buffer_size()};
  HitLog log_;
  Breakpoints breakpoints_{events_, log_};
  Finder finder_;
  sampling::Processes processes_;
  Pauses pauses_;
  std::vector<KeptRecord> pending_;
  uint64_t handled_until_ = 0;
  uint64_t throttled_ = 0;

  uint64_t given_until_ = 0;
  uint64_t lost_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Source> make_watcher(WatcherOptions options) {
  return std::make_unique<Watcher>(std::move(options));
}

}  // namespace jitprobe::places
