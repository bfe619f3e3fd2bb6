#include "runtime/growth.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>

#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

constexpr uint64_t kLeftFree = 64 << 20;

[[gnu::noinline]] long size_of_file(int fd) {
  struct stat status;
  const long result = system_call(SYS_fstat, fd, &status);
  return result < 0 ? result : status.st_size;
}

/// Going past the limit raises SIGXFSZ, so it is checked first.
bool exceeds_size_limit(uint64_t size) {
  rlimit limit{};
  return system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit) == 0 && size > limit.rlim_cur;
}

[[gnu::noinline]] bool would_fill_disk(int fd, uint64_t added) {
  struct statfs disk;
  if (system_call(SYS_fstatfs, fd, &disk) < 0 || disk.f_blocks == 0) return false;
  const uint64_t left_free = std::min<uint64_t>(kLeftFree, disk.f_blocks * disk.f_bsize / 16);
  return disk.f_bavail * disk.f_bsize < added + left_free;
}

/// For file systems without fallocate. Appending can't overwrite another process's events.
int append_zeros(int fd, uint64_t size) {
  static std::array<std::byte, format::kChunkSize> zeros;
  for (;;) {
    const long now = size_of_file(fd);
    if (now < 0) return static_cast<int>(-now);
    if (static_cast<uint64_t>(now) >= size) return 0;
    const long written =
        system_call(SYS_write, fd, zeros.data(), std::min<uint64_t>(zeros.size(), size - now));
    if (written < 0 && written != -EINTR) return static_cast<int>(-written);
  }
}

}  // namespace

int check_room(int fd, uint64_t from, uint64_t to) noexcept {
  if (exceeds_size_limit(to)) return EFBIG;
  return would_fill_disk(fd, to - from) ? ENOSPC : 0;
}

int grow_file(int fd, uint64_t size) noexcept {
  const long now = size_of_file(fd);
  if (now < 0) return static_cast<int>(-now);
  // Starting a little early covers an extension that another process has not finished.
  const uint64_t start = std::min<uint64_t>(now, size - 1);
  if (const int error = check_room(fd, start, size)) return error;
  long result = 0;
  do {
    result = system_call(SYS_fallocate, fd, 0, start, size - start);
  } while (result == -EINTR);
  return result == -EOPNOTSUPP ? append_zeros(fd, size) : static_cast<int>(-result);
}

}  // namespace jitprobe
