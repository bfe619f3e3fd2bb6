// Preloaded, this makes the kernel look like one that does not force writes to /proc/self/mem.
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <filesystem>
#include <string>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] ssize_t pwrite(int fd, const void* bytes, size_t size,
                                                         off_t offset) {
  std::error_code closed;
  if (std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), closed).filename() !=
      "mem") {
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
  }
  const iovec from{const_cast<void*>(bytes), size};
  const iovec to{reinterpret_cast<void*>(offset), size};
  return process_vm_writev(getpid(), &from, 1, &to, 1, 0);
}
