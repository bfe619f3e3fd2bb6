// Making and finishing a trace file: the part of `record` and of a Session that writes no events.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "runtime/clock_choice.h"
#include "runtime/format.h"

namespace jitprobe {

/// Holds the absolute path of the trace that a process and its children record into.
inline constexpr const char* kTraceVariable = "JITPROBE_TRACE";
/// Holds name patterns, one to a line. If it is set, only the sites that match one record.
inline constexpr const char* kOnlyVariable = "JITPROBE_ONLY";

struct TraceFileOptions {
  uint64_t ring_bytes = 0;
  /// The caller polls growth_problem() and tells the user. Otherwise the recording process does.
  bool watched = false;
  format::Clock clock = choose_clock();
};

class TraceFile {
 public:
  /// Makes an empty trace with mode 0600, and moves an existing file to `path`.old.
  TraceFile(const std::filesystem::path& path, TraceFileOptions options);
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  /// Absolute.
  const std::filesystem::path& path() const { return path_; }

  /// Refines the clock's calibration. Call it now and then: it does nothing until a sample is due.
  void sample_clock();

  /// Says why the file has stopped growing, if it has.
  std::optional<std::string> growth_problem() const;

  /// Notes how the run ended. Gives back the room that was set aside, unless a process still
  /// records into the file.
  void finish(format::Ending ending, uint32_t code);

 private:
  std::filesystem::path path_;
  struct stat identity_{};
  format::FileHeader* header_ = nullptr;
};

}  // namespace jitprobe
