// How far long work has come.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "trace/model/sink.h"

namespace jitprobe::cli {

/// One line on standard error: only on a terminal, only after a second, and erased at the end.
class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Both are bytes. It costs a look at the clock.
  void update(uint64_t done, std::optional<uint64_t> total);
  /// For work of unknown size: shows how long it has taken.
  void tick();

 private:
  bool is_due() const;
  void show(const std::string& amount);

  std::string activity_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_;
  bool on_terminal_;
  bool shown_ = false;
};

/// trace::read_file, with progress. Write to the terminal only after it returns.
trace::Health read_with_progress(const std::filesystem::path& path, trace::Sink& sink);
/// Likewise trace::read_files.
trace::Health read_with_progress(std::span<const std::string> paths, trace::Sink& sink);

}  // namespace jitprobe::cli
