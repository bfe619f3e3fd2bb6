// What many rows need: room on disk, other programs, and proof that events were recorded.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace jitprobe::bench {

/// A new folder in the build folder, so on a real disk. It is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The path in a variable that ./dev sets. Throws Skip without it.
std::string installed(const char* variable);

/// Runs a command and returns its stdout. Throws if it fails: Skip, with its output as the reason,
/// if its exit status is 77.
std::string output_of(const std::vector<std::string>& command);

/// The same, but it shows the command's stderr only if it fails.
std::string quiet_output_of(std::vector<std::string> command);

/// The events that were committed, with those that a ring has overwritten since. Throws if any was
/// dropped.
uint64_t total_of_events(const std::filesystem::path& trace);

/// Throws unless that total is `count`.
void expect_events(const std::filesystem::path& trace, uint64_t count);

uint64_t total_of_counts(const std::filesystem::path& trace);

/// The whole file, divided by its events.
double bytes_per_event(const std::filesystem::path& trace);

}  // namespace jitprobe::bench
