#include "wasm_markers/v8/processes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "runtime/procfs.h"

namespace jitprobe::v8 {

namespace fs = std::filesystem;

std::vector<pid_t> self_and_descendants() { return procfs::with_descendants(getpid()); }

std::string program_of(pid_t pid) {
  std::error_code gone;
  return fs::read_symlink(fmt::format("/proc/{}/exe", pid), gone).filename();
}

bool NewProcessWatch::has_news() {
  std::string line;
  std::getline(std::ifstream("/proc/loadavg"), line);
  // It ends with the latest pid. A new process takes a moment to get to its exec.
  std::string latest = line.substr(line.rfind(' ') + 1);
  looks_left_ = latest != latest_pid_ || latest.empty() ? kLooksPerChange : looks_left_ - 1;
  latest_pid_ = std::move(latest);
  if (looks_left_ <= -kQuietCalls) looks_left_ = 1;
  return looks_left_ > 0;
}

}  // namespace jitprobe::v8
