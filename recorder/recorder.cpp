#include "recorder/recorder.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "probes/definitions.h"
#include "recorder/clock_samples.h"
#include "runtime/clock.h"
#include "runtime/environment.h"

namespace jitprobe {
namespace {

constexpr long kShortestSleepNs = 100'000;
constexpr long kLongestSleepNs = 10'000'000;
constexpr uint64_t kChoresPeriodNs = 5'000'000;
constexpr uint64_t kReclaimPeriodNs = 1'000'000'000;
/// The sleep is adjusted to find about so many full.
constexpr size_t kChunksPerRound = 8;

bool has_one_cpu() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1;
}

/// A process whose main thread has called pthread_exit lives until its last thread ends.
bool is_last_thread() {
  constexpr nlink_t kLinksOfTwoThreads = 4;
  struct stat status{};
  return stat("/proc/self/task", &status) == 0 && status.st_nlink == kLinksOfTwoThreads &&
         lstat("/proc/self/exe", &status) == 0 && stat("/proc/self/exe", &status) != 0;
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& path, RecorderOptions options)
    : options_(std::move(options)),
      file_(path, options_.ring_bytes, options_.is_watched),
      drain_(file_, options_.sources) {
  format::FileHeader& header = file_.header();
  header.architecture = machine::kArchitecture;
  header.pool.pid_namespace = own_pid_namespace();
  note_time_namespace();
  start_clock(header, options_.clock);
  {
    // None of the program's signals shall come to our thread.
    const SignalsBlocked blocked;
    thread_ = std::thread(&Recorder::run_thread, this);
  }
  has_started_.wait();
  try {
    file_.publish();
  } catch (...) {
    stop();
    throw;
  }
}

Recorder::~Recorder() { stop(); }

void Recorder::stop() {
  if (!thread_.joinable()) return;
  is_stopping_ = true;
  pool::wake_recorder(file_.header().pool);
  // As the process's last thread, ours runs the handlers of exit.
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void Recorder::report_loss(std::string reason) {
  const std::scoped_lock lock(mutex_);
  loss_reports_.push_back(std::move(reason));
}

std::optional<std::string> Recorder::growth_problem() const {
  const uint32_t error = shared(file_.header().losses.growth_error);
  if (error == 0) return std::nullopt;
  return describe_growth_error(static_cast<int>(error));
}

void Recorder::run_thread() {
  // setuid in any thread has the C library signal all others.
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGBUS);
  sigdelset(&all, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  pthread_setname_np(pthread_self(), "jitprobe");

  // However this thread ends, the kernel then clears the word.
  format::PoolState& state = file_.header().pool;
  shared(state.recorder) = gettid();
  robust_.entry.next = &robust_.head.list;
  robust_.head.list.next = &robust_.entry;
  robust_.head.futex_offset =
      reinterpret_cast<intptr_t>(&state.recorder) - reinterpret_cast<intptr_t>(&robust_.entry);
  if (system_call(SYS_set_robust_list, &robust_.head, sizeof robust_.head) != 0) {
    state.recorder_pid = getpid();
  }
  has_started_.count_down();

  work();
  do_chores();
  attempt([&] { drain_.finish(); });
  leave_to_the_programs();
  system_call(SYS_set_robust_list, 0, sizeof robust_.head);
}

void Recorder::work() {
  format::PoolState& state = file_.header().pool;
  // There it runs only while the program waits for it, and so all its time is in the trace.
  const bool works_on_demand = has_one_cpu();
  long sleep_ns = kLongestSleepNs;
  for (uint64_t next_chores_ns = 0;;) {
    const uint32_t doorbell = shared(state.doorbell);
    if (is_stopping_) return;
    const bool has_waiters = shared(state.has_waiters).exchange(0) != 0;
    size_t taken = 0;
    attempt([&] {
      drain_.answer_questions();
      if (works_on_demand && !has_waiters) return;
      taken = drain_.take_full_chunks(works_on_demand ? SIZE_MAX : 2 * kChunksPerRound);
    });
    if (has_waiters) pool::wake_all(state.offered);
    if (const uint64_t now = monotonic_ns(); now >= next_chores_ns) {
      next_chores_ns = now + kChoresPeriodNs;
      do_chores();
      if (sleep_ns == kLongestSleepNs && is_last_thread()) return;
    }
    if (!works_on_demand) {
      if (taken > kChunksPerRound) sleep_ns = kShortestSleepNs;
      if (taken < kChunksPerRound / 2) sleep_ns = std::min(sleep_ns * 5 / 4, kLongestSleepNs);
      if (taken == 2 * kChunksPerRound) continue;
    }
    pool::sleep_on(state.doorbell, doorbell, sleep_ns);
  }
}

void Recorder::do_chores() {
  format::FileHeader& header = file_.header();
  if (header.run != file_.run()) return leave_to_the_programs();
  sample_clock_if_due(header);
  std::vector<std::string> reports;
  {
    const std::scoped_lock lock(mutex_);
    reports.swap(loss_reports_);
  }
  if (!is_draining_) {
    if (!reports.empty()) shared(header.losses.definitions) += reports.size();
    for (Source* source : options_.sources)
      source->drain({nullptr, header.losses, 0, is_stopping_});
  }
  attempt([&] {
    for (std::string& reason : reports) drain_.add_loss_report(std::move(reason));
    drain_.take_from_sources(false);
    const uint64_t now = monotonic_ns();
    if (now < next_reclaim_ns_ || is_stopping_) return;
    next_reclaim_ns_ = now + kReclaimPeriodNs;
    drain_.reclaim_from_ended_processes();
  });
}

// If the file can't grow, all stays as it is. The programs then try for themselves, and count what
// they lose.
void Recorder::attempt(const std::function<void()>& step) try {
  if (is_draining_) step();
} catch (const std::exception&) {
  leave_to_the_programs();
}

void Recorder::leave_to_the_programs() {
  if (!std::exchange(is_draining_, false) || file_.header().run != file_.run()) return;
  format::PoolState& state = file_.header().pool;
  shared(state.recorder) = 0;
  pool::wake_all(state.offered);
}

void Recorder::finish(format::Ending ending, uint32_t code) {
  stop();
  if (!file_.is_intact()) return replace_emptied_file(ending, code);
  format::FileHeader& header = file_.header();
  sample_clock(header);
  header.ending_code = code;
  header.is_outlived = file_.try_to_lock() ? 0 : 1;
  blocks::end_header(header, ending);
  file_.unlock();
}

void Recorder::replace_emptied_file(format::Ending ending, uint32_t code) {
  // Whatever else has been put there stays.
  if (std::ifstream former(path(), std::ios::binary); !former || former.get() > 0) return;
  TraceFile note(path(), 0, false);
  blocks::BlockWriter writer(note.run());
  writer.define(0, encode(LossReport{"the trace was emptied while it was being recorded"}));
  format::FileHeader header{
      .architecture = machine::kArchitecture, .ending_code = code, .ending = ending};
  start_clock(header, options_.clock);
  note.write(0, writer.whole_trace(header));
  std::filesystem::remove(path());
  note.publish();
}

}  // namespace jitprobe
