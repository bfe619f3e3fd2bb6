#include "runtime/file_mapping.h"

#include <fcntl.h>
#include <sys/file.h>

#include <bit>
#include <cerrno>

#include "runtime/hit_safe.h"
#include "runtime/known_pages.h"
#include "runtime/trace_memory.h"

namespace jitprobe {
namespace {

using format::kChunkSize;

// Out of the way of the numbers that programs expect, above all of a closed stdout.
constexpr int kLowestDescriptor = 200;

std::byte* reserve_aligned(uint64_t size) {
  std::byte* wide = map_anonymous(size + kChunkSize, PROT_NONE);
  if (wide == nullptr) return nullptr;
  const uint64_t head = -reinterpret_cast<uintptr_t>(wide) % kChunkSize;
  if (head > 0) system_call(SYS_munmap, wide, head);
  system_call(SYS_munmap, wide + head + size, kChunkSize - head);
  return wide + head;
}

/// 0 unless the file is a trace that we can record into. A sandbox that forbids fstat and pread
/// still allows mmap.
uint64_t run_of(int fd) {
  struct {
    uint64_t magic;
    uint32_t version;
    format::Architecture architecture;
    format::Clock clock;
    uint64_t run;
  } start{};
  static_assert(sizeof start == offsetof(format::FileHeader, run) + sizeof start.run);
  const long page = system_call(SYS_mmap, 0, sizeof start, PROT_READ, MAP_SHARED, fd, 0);
  if (page < 0) return 0;
  copy_readable(page, reinterpret_cast<std::byte*>(&start), sizeof start);
  system_call(SYS_munmap, page, sizeof start);
  const bool is_ours = start.magic == std::bit_cast<uint64_t>(format::kMagic) &&
                       start.version == format::kVersion &&
                       start.architecture == machine::kArchitecture;
  return is_ours ? start.run : 0;
}

}  // namespace

int FileMapping::open_descriptor() noexcept {
  const long low = system_call(SYS_openat, AT_FDCWD, path_.data(), O_RDWR | O_APPEND | O_CLOEXEC);
  if (low < 0) return static_cast<int>(low);
  long high = system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (high < 0) high = system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, 3);
  system_call(SYS_close, low);
  if (high < 0 || run_ == 0 || run_of(static_cast<int>(high)) == run_)
    return static_cast<int>(high);
  system_call(SYS_close, high);
  return -ESTALE;
}

int FileMapping::open(const char* absolute_path) noexcept {
  fd_ = -1;
  for (size_t i = 0; absolute_path[i] != '\0'; ++i) {
    if (i + 1 == path_.size()) return ENAMETOOLONG;
    path_[i] = absolute_path[i];
  }
  const int fd = open_descriptor();
  if (fd < 0) return -fd;
  while (system_call(SYS_flock, fd, LOCK_SH) == -EINTR) {
  }
  run_ = run_of(fd);
  if (run_ == 0) {
    system_call(SYS_close, fd);
    return EINVAL;
  }
  fd_ = fd;
  return map_window(0) == nullptr ? ENOMEM : 0;
}

void FileMapping::for_each_window(void (*visit)(std::byte*)) noexcept {
  for (uint64_t i = 0, left = mapped_windows_; left > 0; ++i) {
    if (std::byte* window = windows_[i]) {
      visit(window);
      --left;
    }
  }
}

void FileMapping::close() noexcept {
  for_each_window([](std::byte* window) {
    remove_trace_memory(window);
    system_call(SYS_munmap, window, kWindowSize);
  });
  if (run_ != 0 && run_of(fd_) == run_) system_call(SYS_close, fd_.load());
}

bool FileMapping::take_over(FileMapping& former) noexcept {
  for (size_t i = 0; former.path_[i] != '\0'; ++i) path_[i] = former.path_[i];
  former.path_[0] = '\0';
  run_ = former.run_;
  fd_ = former.fd_.exchange(-1);
  const bool is_mapped = map_window(0) != nullptr;
  if (!is_mapped) ++shared(former.header().losses.chunks);
  former.for_each_window([](std::byte* window) { map_zeros(window, kWindowSize); });
  return is_mapped;
}

int FileMapping::descriptor() noexcept {
  if (const int fd = fd_; run_of(fd) == run_) return fd;
  const int fd = open_descriptor();
  if (fd < 0) return fd;
  system_call(SYS_flock, fd, LOCK_SH | LOCK_NB);
  fd_ = fd;
  return fd;
}

// The lock belongs to a descriptor of its own, and a mapping that no fork gets keeps that open.
bool FileMapping::hold_byte(uint64_t offset) noexcept {
  const int fd = open_descriptor();
  if (fd < 0) return false;
  const struct flock lock = {
      .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(offset), .l_len = 1};
  const long page = system_call(SYS_mmap, 0, 1, PROT_NONE, MAP_SHARED, fd, 0);
  const bool is_held = page >= 0 && system_call(SYS_madvise, page, 1, MADV_DONTFORK) == 0 &&
                       system_call(SYS_fcntl, fd, F_OFD_SETLK, &lock) == 0;
  system_call(SYS_close, fd);
  return is_held;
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
  add_trace_memory(window, kWindowSize);
  ++mapped_windows_;
  return window;
}

format::ChunkHeader* FileMapping::chunk(uint64_t number) noexcept {
  const uint64_t index = number / (kWindowSize / kChunkSize);
  if (index >= kMaxWindows) return nullptr;
  std::byte* window = windows_[index].load(std::memory_order_acquire);
  if (window == nullptr) window = map_window(index);
  if (window == nullptr) return nullptr;
  return reinterpret_cast<format::ChunkHeader*>(window + (number * kChunkSize % kWindowSize));
}

}  // namespace jitprobe
