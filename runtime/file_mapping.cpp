#include "runtime/file_mapping.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

constexpr uint64_t kHugePageSize = 2 << 20;
// Huge pages make a growing file cheaper, and a small one dearer.
constexpr uint64_t kHugePagesFrom = 4 << 20;
// Out of the way of the numbers that programs expect, above all of a closed stdout.
constexpr int kLowestDescriptor = 200;

std::byte* reserve_aligned(uint64_t size) {
  std::byte* wide = map_anonymous(size + kHugePageSize, PROT_NONE);
  if (wide == nullptr) return nullptr;
  const uint64_t head = -reinterpret_cast<uintptr_t>(wide) % kHugePageSize;
  if (head > 0) system_call(SYS_munmap, wide, head);
  system_call(SYS_munmap, wide + head + size, kHugePageSize - head);
  return wide + head;
}

}  // namespace

int FileMapping::open_descriptor() noexcept {
  const long low = system_call(SYS_openat, AT_FDCWD, path_.data(), O_RDWR | O_APPEND | O_CLOEXEC);
  if (low < 0) return static_cast<int>(low);
  long high = system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (high < 0) high = system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, 3);
  system_call(SYS_close, low);
  return static_cast<int>(high);
}

[[gnu::noinline]] bool FileMapping::is_our_file(int fd) const noexcept {
  struct stat status;
  return system_call(SYS_fstat, fd, &status) == 0 && status.st_dev == device_ &&
         status.st_ino == inode_;
}

int FileMapping::open(const char* absolute_path) noexcept {
  fd_ = -1;
  for (size_t i = 0; absolute_path[i] != '\0'; ++i) {
    if (i + 1 == path_.size()) return ENAMETOOLONG;
    path_[i] = absolute_path[i];
  }
  const int fd = open_descriptor();
  if (fd < 0) return -fd;
  fd_ = fd;
  while (system_call(SYS_flock, fd, LOCK_SH) == -EINTR) {
  }
  struct stat status;
  if (const long result = system_call(SYS_fstat, fd, &status); result < 0) {
    return static_cast<int>(-result);
  }
  device_ = status.st_dev;
  inode_ = status.st_ino;
  if (status.st_size < format::kChunkSize) return EINVAL;
  return map_window(0) == nullptr ? ENOMEM : 0;
}

void FileMapping::close() noexcept {
  for (uint64_t i = 0, left = mapped_windows_; left > 0; ++i) {
    if (std::byte* window = windows_[i]) {
      system_call(SYS_munmap, window, kWindowSize);
      --left;
    }
  }
  if (is_our_file(fd_)) system_call(SYS_close, fd_.load());
}

int FileMapping::descriptor() noexcept {
  if (const int fd = fd_; is_our_file(fd)) return fd;
  const int fd = open_descriptor();
  if (fd < 0) return fd;
  if (!is_our_file(fd)) {
    system_call(SYS_close, fd);
    return -ESTALE;
  }
  fd_ = fd;
  return fd;
}

std::byte* FileMapping::map_window(uint64_t index) noexcept {
  const int fd = descriptor();
  if (fd < 0 || (index > 0 && !may_map((mapped_windows_ + 1) * kWindowSize))) return nullptr;
  std::byte* window = reserve_aligned(kWindowSize);
  if (window == nullptr) return nullptr;
  std::byte* earlier = nullptr;
  if (system_call(SYS_mmap, window, kWindowSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                  index * kWindowSize) < 0 ||
      !windows_[index].compare_exchange_strong(earlier, window)) {
    system_call(SYS_munmap, window, kWindowSize);
    return earlier;
  }
  ++mapped_windows_;
  const uint64_t small_part = index == 0 ? kHugePagesFrom : 0;
  system_call(SYS_madvise, window + small_part, kWindowSize - small_part, MADV_HUGEPAGE);

  // Keeps the program's resident size flat. The data stays, and a late writer merely faults.
  if (index >= 2 && header().ring_chunks == 0) {
    if (std::byte* old = windows_[index - 2]) {
      system_call(SYS_madvise, old, kWindowSize, MADV_DONTNEED);
    }
  }
  return window;
}

format::ChunkHeader* FileMapping::chunk(uint64_t number) noexcept {
  const uint64_t offset = (number + 1) * format::kChunkSize;
  const uint64_t index = offset / kWindowSize;
  if (index >= kMaxWindows) return nullptr;
  std::byte* window = windows_[index].load(std::memory_order_acquire);
  if (window == nullptr) window = map_window(index);
  if (window == nullptr) return nullptr;
  return reinterpret_cast<format::ChunkHeader*>(window + (offset % kWindowSize));
}

}  // namespace jitprobe
