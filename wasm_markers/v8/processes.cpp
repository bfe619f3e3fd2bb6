#include "wasm_markers/v8/processes.h"

#include <fmt/core.h>
#include <jitprobe/session.h>
#include <sys/wait.h>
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

void report_loss_from_outside(std::string_view reason) {
  const pid_t writer = fork();
  if (writer == 0) {
    report_loss(reason);
    _exit(0);
  }
  if (writer < 0) {
    report_loss(reason);
  } else {
    waitpid(writer, nullptr, 0);
  }
}

}  // namespace jitprobe::v8
