#include "runtime/environment.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace jitprobe {
namespace {

constexpr int kRunBits = 48;
constexpr uint64_t kMarkPrefix = 0x4a50;  // "JP"

}  // namespace

uint64_t mark_of(uint64_t run) { return kMarkPrefix << kRunBits | run >> (64 - kRunBits); }

void mark_descendants(uint64_t run) {
  rlimit limit{};
  getrlimit(RLIMIT_LOCKS, &limit);
  limit.rlim_cur = mark_of(run);
  setrlimit(RLIMIT_LOCKS, &limit);
}

std::optional<uint64_t> inherited_mark() {
  rlimit limit{};
  getrlimit(RLIMIT_LOCKS, &limit);
  return limit.rlim_cur >> kRunBits == kMarkPrefix ? std::optional(limit.rlim_cur) : std::nullopt;
}

SocketAddress address_for_strays(uint64_t mark) {
  SocketAddress made{.address = {.sun_family = AF_UNIX}};
  // After a NUL, the name is in no file system.
  const char* end = fmt::format_to(&made.address.sun_path[1], "jitprobe/{:x}", mark);
  made.size = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&made.address));
  return made;
}

void report_stray(uint64_t mark, const StrayReport& report) {
  const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return;
  const SocketAddress to = address_for_strays(mark);
  sendto(fd, &report, sizeof report, MSG_NOSIGNAL, to.get(), to.size);
  close(fd);
}

uint64_t own_pid_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

}  // namespace jitprobe
