#include "runtime/code_log.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>

namespace jitprobe::code_log {
namespace {

// Out of the way of the numbers that programs expect.
constexpr int kLowestDescriptor = 200;

class Log {
 public:
  Log(const char* variable) {
    const char* place = secure_getenv(variable);
    if (place == nullptr) return;
    char* path = nullptr;
    inode_ = std::strtoull(place, &path, 10);
    if (*path == ' ') path_ = path + 1;
  }

  bool is_wanted() const { return !path_.empty(); }

  void write(std::string_view entries) {
    struct stat status{};
    int fd = fd_;
    // Programs close descriptors that they don't know, and use their numbers again.
    if (fstat(fd, &status) != 0 || !is_log(status)) fd_ = fd = open_log(status);
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    // A write past the limit would end the program. Others write meanwhile, so keep far from it.
    if (fd < 0 || status.st_size + entries.size() > limit.rlim_cur / 2) return;
    TEMP_FAILURE_RETRY(::write(fd, entries.data(), entries.size()));
  }

 private:
  bool is_log(const struct stat& status) const {
    return S_ISREG(status.st_mode) && status.st_ino == inode_ && status.st_nlink == 0;
  }

  int open_log(struct stat& status) const {
    if (stat(path_.c_str(), &status) != 0 || !is_log(status)) return -1;
    const int low = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    const int fd = fcntl(low, F_DUPFD_CLOEXEC, kLowestDescriptor);
    if (fd < 0) return low;
    close(low);
    return fd;
  }

  std::string path_;
  uint64_t inode_ = 0;
  std::atomic<int> fd_ = -1;
};

/// Never destroyed: threads may compile while the process exits.
std::array<Log, 2>& logs() {
  static auto* const both = new std::array<Log, 2>{kForSamples, kForPlaces};
  return *both;
}

}  // namespace

bool is_wanted() { return std::ranges::any_of(logs(), &Log::is_wanted); }

void append(std::string& entries, Entry entry, std::string_view name) {
  name = name.substr(0, kMaxName);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  entry.monotonic_ns = (now.tv_sec * uint64_t{1'000'000'000}) + now.tv_nsec;
  entry.pid = getpid();
  entry.name_size = static_cast<uint32_t>(name.size());
  entries.append(reinterpret_cast<const char*>(&entry), sizeof entry).append(name);
}

void write(std::string_view entries) {
  const int error = errno;
  for (Log& log : logs()) {
    if (log.is_wanted()) log.write(entries);
  }
  errno = error;
}

}  // namespace jitprobe::code_log
