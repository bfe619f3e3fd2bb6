// Owns a trace while programs record into it. It has a thread of its own: in `record`, or in the
// program that has a Session.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <latch>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "recorder/drain.h"
#include "recorder/source.h"
#include "recorder/trace_file.h"
#include "runtime/clock_choice.h"

namespace jitprobe {

struct RecorderOptions {
  uint64_t ring_bytes = 0;
  /// The caller polls growth_problem() and tells the user. Otherwise the recording process does.
  bool is_watched = false;
  format::Clock clock = choose_clock();
  std::vector<Source*> sources;
};

class Recorder {
 public:
  /// Makes an empty trace with mode 0600, and moves an existing file to `path`.old.
  Recorder(const std::filesystem::path& path, RecorderOptions options);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// Absolute.
  const std::filesystem::path& path() const { return file_.path(); }
  uint64_t run() const { return file_.run(); }

  /// States in the trace that it lacks events, and why.
  void report_loss(std::string reason);
  /// Says why the file has stopped growing, if it has.
  std::optional<std::string> growth_problem() const;

  /// Packs what is left, and notes how the run ended. A process that still records goes on by
  /// itself.
  void finish(format::Ending ending, uint32_t code);

 private:
  void run_thread();
  void work();
  void do_chores();
  void attempt(const std::function<void()>& step);
  void leave_to_the_programs();
  void stop();
  void replace_emptied_file(format::Ending ending, uint32_t code);

  RecorderOptions options_;
  TraceFile file_;
  Drain drain_;
  bool is_draining_ = true;
  uint64_t next_reclaim_ns_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::vector<std::string> loss_reports_;
  struct {
    robust_list_head head;
    robust_list entry;
  } robust_{};
  std::latch has_started_{1};
  std::thread thread_;
};

}  // namespace jitprobe
