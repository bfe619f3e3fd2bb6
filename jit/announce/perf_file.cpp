#include "jit/announce/perf_file.h"

#include <jitprobe/exception.h>

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "runtime/growth.h"

namespace jitprobe::announce {
namespace {

// Anybody may have put a link or a pipe in /tmp.
constexpr int kOpenFlags = O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

}  // namespace

PerfFile::PerfFile(std::string path) : path_(std::move(path)) {
  const Descriptor file(::open(path_.c_str(), kOpenFlags | O_CREAT, 0600));
  if (!file.is_open() || fstat(file.get(), &identity_) != 0) fail(std::strerror(errno));
  if (!S_ISREG(identity_.st_mode) || identity_.st_uid != geteuid() || identity_.st_nlink != 1) {
    fail("it is not a plain file of this user's");
  }
}

bool PerfFile::is_open_as(int fd) const {
  struct stat status{};
  // The number of a deleted file is used again.
  return fstat(fd, &status) == 0 && status.st_dev == identity_.st_dev &&
         status.st_ino == identity_.st_ino && status.st_uid == identity_.st_uid &&
         S_ISREG(status.st_mode);
}

Descriptor PerfFile::open() const {
  const int fd = ::open(path_.c_str(), kOpenFlags);
  if (fd < 0) fail(std::strerror(errno));
  if (!is_open_as(fd)) {
    close(fd);
    fail("another file has taken its place");
  }
  return Descriptor(fd);
}

void PerfFile::append(const Descriptor& to, std::string_view bytes) const {
  struct stat status{};
  if (fstat(to.get(), &status) != 0) fail(std::strerror(errno));
  if (const int error = check_room(to.get(), status.st_size, status.st_size + bytes.size())) {
    fail(std::strerror(error));
  }
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(to.get(), bytes.data(), bytes.size()));
    if (written < 0) fail(std::strerror(errno));
    bytes.remove_prefix(written);
  }
}

void PerfFile::fail(std::string_view reason) const {
  throw Exception(fmt::format("can't write {}: {}", path_, reason));
}

}  // namespace jitprobe::announce
