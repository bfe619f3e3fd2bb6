#include "runtime/stderr.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

/// Returns 0 or an errno value.
long write_all(std::string_view text) {
  while (!text.empty()) {
    const long written = system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (written == -EAGAIN) {
      pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
      system_call(SYS_ppoll, &writable, 1, 0, 0, 0);
    } else if (written != -EINTR) {
      return -written;
    }
  }
  return 0;
}

}  // namespace

void write_to_stderr(std::string_view text) noexcept {
  constexpr uint64_t kPipe = 1 << (SIGPIPE - 1);
  constexpr uint64_t kSize = 1 << (SIGXFSZ - 1);
  const uint64_t both = kPipe | kSize;
  uint64_t blocked = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &both, &blocked, sizeof both);
  if (const long error = write_all(text); error == EPIPE || error == EFBIG) {
    const uint64_t raised = error == EPIPE ? kPipe : kSize;
    const timespec no_wait{};
    system_call(SYS_rt_sigtimedwait, &raised, 0, &no_wait, sizeof raised);
  }
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof blocked);
}

}  // namespace jitprobe
