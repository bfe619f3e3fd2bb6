#include "trace/diff/events.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "trace/io/read_file.h"
#include "trace/model/by_index.h"

namespace jitprobe::trace::diff {
namespace {

constexpr size_t kBatches = 4;
constexpr size_t kBytesPerBatch = 256 << 10;
constexpr size_t kEventsPerBatch = 4096;

struct Cancelled : std::exception {};

/// libstdc++ 12's own can miss a wake-up.
class Semaphore {
 public:
  explicit Semaphore(size_t count) : count_(count) {}

  void release() {
    const std::scoped_lock lock(mutex_);
    ++count_;
    has_risen_.notify_one();
  }

  void acquire() {
    std::unique_lock lock(mutex_);
    has_risen_.wait(lock, [&] { return count_ > 0; });
    --count_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_risen_;
  size_t count_;
};

struct Batch {
  std::vector<Event> events;  ///< none in the last
  std::vector<std::byte> values = std::vector<std::byte>(kBytesPerBatch);
  size_t used = 0;
};

}  // namespace

/// It copies what events refer to, since the importer's own go when that fails.
class Events::Reader : public Sink {
 public:
  explicit Reader(const std::filesystem::path& path) : thread_([this, path] { run(path); }) {}
  ~Reader() override {
    is_cancelled_ = true;
    room_.release();
  }

  std::span<const Event> take() {
    if (has_ended_) return {};
    if (taken_ > 0) room_.release();
    ready_.acquire();
    const Batch& batch = batches_[taken_++ % kBatches];
    has_ended_ = batch.events.empty();
    if (has_ended_ && error_) std::rethrow_exception(error_);
    return batch.events;
  }

  const Code* code_of(const Site& site) {
    const std::scoped_lock lock(mutex_);
    return element(code_of_site_, site.index);
  }

  const Health& health() const { return health_; }

  void on_site(const Site& site) override {
    element(site_by_index_, site.index) =
        &sites_.emplace_back(Site{site.index, nullptr, site.definition});
  }

  void on_thread(const Thread& thread) override {
    const Thread*& known = element(thread_by_index_, thread.index);
    if (known != nullptr) return;
    Thread& copy = threads_.emplace_back(thread);
    if (thread.process != nullptr) copy.process = &processes_.emplace_back(*thread.process);
    known = &copy;
  }

  void on_code(const Code& code) override {
    if (code.sites.empty()) return;
    const std::scoped_lock lock(mutex_);
    Code& copy = codes_.emplace_back(code);
    copy.process = nullptr;
    for (PlacedSite& placed : copy.sites) {
      placed.site = site_by_index_[placed.site->index];
      element(code_of_site_, placed.site->index) = &copy;
    }
  }

  void on_hits(std::span<const Hit> hits) override {
    for (const Hit& hit : hits) {
      if (open().events.size() == kEventsPerBatch ||
          open().used + hit.values.size() > kBytesPerBatch) {
        hand_over();
      }
      Batch& batch = open();
      const auto values = std::span(batch.values).subspan(batch.used, hit.values.size());
      std::ranges::copy(hit.values, values.begin());
      batch.used += values.size();
      batch.events.push_back({{hit.time, site_by_index_[hit.site->index],
                               thread_by_index_[hit.thread->index], values, hit.is_timed},
                              ++count_});
    }
  }

 private:
  Batch& open() { return batches_[given_ % kBatches]; }

  void hand_over() {
    ready_.release();
    room_.acquire();
    if (is_cancelled_) throw Cancelled();
    ++given_;
    open().events.clear();
    open().used = 0;
  }

  void run(const std::filesystem::path& path) {
    try {
      health_ = read_file(path, *this);
      if (!open().events.empty()) hand_over();
    } catch (const std::exception&) {
      if (is_cancelled_) return;
      error_ = std::current_exception();
      open().events.clear();
    }
    ready_.release();
  }

  std::array<Batch, kBatches> batches_;
  Semaphore ready_{0};
  Semaphore room_{kBatches - 1};
  std::atomic<bool> is_cancelled_ = false;
  size_t taken_ = 0;
  bool has_ended_ = false;

  size_t given_ = 0;
  uint64_t count_ = 0;
  std::deque<Site> sites_;
  std::deque<Process> processes_;
  std::deque<Thread> threads_;
  std::vector<const Site*> site_by_index_;
  std::vector<const Thread*> thread_by_index_;
  Health health_;
  std::exception_ptr error_;

  std::mutex mutex_;
  std::deque<Code> codes_;
  std::vector<const Code*> code_of_site_;
  std::jthread thread_;
};

Events::Events(const std::filesystem::path& path) : reader_(std::make_unique<Reader>(path)) {}
Events::~Events() = default;

bool Events::refill() { return !(rest_ = reader_->take()).empty(); }
const Code* Events::code_of(const Site& site) const { return reader_->code_of(site); }
const Health& Events::health() const { return reader_->health(); }

}  // namespace jitprobe::trace::diff
