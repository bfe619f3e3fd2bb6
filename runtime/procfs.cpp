#include "runtime/procfs.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace jitprobe::procfs {
namespace {

std::string text_of(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> tids;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", pid), gone), end;
       thread != end; thread.increment(gone)) {
    tids.push_back(std::stoi(thread->path().filename()));
  }
  return tids;
}

std::vector<pid_t> with_descendants(pid_t pid) {
  std::vector<pid_t> pids = {pid};
  for (size_t i = 0; i < pids.size(); ++i) {
    for (const pid_t tid : threads_of(pids[i])) {
      std::ifstream children(fmt::format("/proc/{}/task/{}/children", pids[i], tid));
      for (pid_t child = 0; children >> child;) pids.push_back(child);
    }
  }
  return pids;
}

time_t start_of(pid_t pid) {
  constexpr int kFieldsFromNameToStart = 19;  // see proc_pid_stat(5)
  // Our own pid may be another in the namespace of /proc.
  const std::string status =
      text_of(pid == getpid() ? "/proc/self/stat" : fmt::format("/proc/{}/stat", pid));
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < kFieldsFromNameToStart; ++i) fields >> skipped;
  time_t ticks = 0;
  fields >> ticks;
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return time(nullptr) - (uptime.tv_sec + 1) + (ticks / sysconf(_SC_CLK_TCK));
}

std::vector<long> status_of(pid_t pid, std::string_view key) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  const std::string start = fmt::format("{}:", key);
  for (std::string line; std::getline(status, line);) {
    if (!line.starts_with(start)) continue;
    std::istringstream numbers(line.substr(start.size()));
    return {std::istream_iterator<long>(numbers), {}};
  }
  return {};
}

std::string name_of(pid_t pid, pid_t tid) {
  std::string name = text_of(fmt::format("/proc/{}/task/{}/comm", pid, tid));
  if (!name.empty()) name.pop_back();
  return name;
}

bool has_exited(pid_t pid) {
  pollfd process = {.fd = static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), .events = POLLIN};
  if (process.fd < 0) return kill(pid, 0) != 0 && errno == ESRCH;
  const bool is_zombie = poll(&process, 1, 0) > 0 && (process.revents & POLLIN) != 0;
  close(process.fd);
  return is_zombie;
}

}  // namespace jitprobe::procfs
