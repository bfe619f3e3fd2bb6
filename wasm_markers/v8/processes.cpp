#include "wasm_markers/v8/processes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace jitprobe::v8 {

namespace fs = std::filesystem;

std::vector<pid_t> self_and_descendants() {
  std::vector<pid_t> pids = {getpid()};
  for (size_t i = 0; i < pids.size(); ++i) {
    std::error_code gone;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", pids[i]), gone), end;
         thread != end; thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) pids.push_back(child);
    }
  }
  return pids;
}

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
