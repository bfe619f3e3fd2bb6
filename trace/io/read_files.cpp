#include "trace/io/read_files.h"

#include <ucontext.h>

#include <array>
#include <deque>
#include <exception>
#include <memory>
#include <utility>

#include "printer/escape.h"
#include "trace/merge/trace_merger.h"

namespace jitprobe::trace {
namespace {

/// A function on a stack of its own. Traces take turns at every event, which is too often for
/// threads, and readers suspend deep within their calls, which C++'s coroutines can't.
class Coroutine {
 public:
  Coroutine() = default;
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;

  ~Coroutine() {
    is_cancelled_ = true;
    if (is_suspended_) swapcontext(&caller_, &own_);
  }

  void prepare(std::function<void()> body) {
    body_ = std::move(body);
    getcontext(&own_);
    own_.uc_stack = {.ss_sp = stack_->data(), .ss_size = stack_->size()};
    own_.uc_link = &caller_;
    makecontext(&own_, run, 0);
  }

  /// Throws what the body throws.
  void resume() {
    resumed = this;
    swapcontext(&caller_, &own_);
    if (error_) std::rethrow_exception(error_);
  }

  void suspend() {
    is_suspended_ = true;
    swapcontext(&own_, &caller_);
    is_suspended_ = false;
    if (is_cancelled_) throw Cancelled();
  }

 private:
  struct Cancelled : std::exception {};
  using Stack = std::array<char, size_t{8} << 20>;

  static void run() {
    Coroutine& self = *resumed;
    try {
      self.body_();
    } catch (...) {
      self.error_ = std::current_exception();
    }
  }

  /// makecontext can't pass a pointer.
  static inline thread_local Coroutine* resumed = nullptr;

  std::unique_ptr<Stack> stack_ = std::make_unique_for_overwrite<Stack>();
  std::function<void()> body_;
  ucontext_t own_{};
  ucontext_t caller_{};
  std::exception_ptr error_;
  bool is_suspended_ = false;
  bool is_cancelled_ = false;
};

}  // namespace

Health read_files(std::span<const std::string> paths, Sink& sink, const OnProgress& on_progress) {
  if (paths.size() == 1) return read_file(paths[0], sink, on_progress);
  TraceMerger merger(sink);
  uint64_t done_by_all = 0;
  std::deque<Coroutine> readers;
  for (const std::string& path : paths) {
    Coroutine& reader = readers.emplace_back();
    Sink& input =
        merger.add(path == "-" ? "standard input" : escaped(path), [&] { reader.suspend(); });
    reader.prepare([&] {
      uint64_t counted = 0;
      read_file(path, input, [&](uint64_t done, std::optional<uint64_t> /*total*/) {
        done_by_all += done - std::exchange(counted, done);
        if (on_progress) on_progress(done_by_all, std::nullopt);
      });
    });
  }
  while (const std::optional<size_t> next = merger.next()) readers[*next].resume();
  return merger.finish();
}

}  // namespace jitprobe::trace
