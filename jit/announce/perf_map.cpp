// /tmp/perf-PID.map: a line of "START SIZE NAME" for each piece of code.
//
// A process has only one, so another JIT in it may write there too. V8 empties the file, and then
// writes at its own descriptor's offset, over whatever was appended. So where there is such a
// descriptor, our lines go through it.
#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "jit/announce/listener.h"
#include "jit/announce/perf_file.h"
#include "runtime/procfs.h"

namespace jitprobe::announce {
namespace {

/// Removes what an earlier process with this id, or anybody else, has left there.
std::string cleared_path() {
  std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0 &&
      (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1 ||
       status.st_mtime < procfs::start_of(getpid()))) {
    unlink(path.c_str());
  }
  return path;
}

class PerfMap : public Listener {
 public:
  void add(const CodeDefinition& code) override {
    const std::string line =
        fmt::format("{:x} {:x} {}\n", code.address, code.bytes.size(), code.name);
    // Closing a copy of any other file would release the program's locks on it.
    const Descriptor shared(is_writer(other_writer_) ? fcntl(other_writer_, F_DUPFD_CLOEXEC, 0)
                                                     : -1);
    if (is_writer(shared.get())) {
      file_.append(shared, line);
    } else {
      other_writer_ = -1;
      file_.append(file_.open(), line);
    }
    size_ += line.size();
  }

  bool is_outdated() override {
    if (!file_.is_of_this_process()) return true;
    if (other_writer_ >= 0) return false;
    std::error_code gone;
    const uintmax_t size = std::filesystem::file_size(file_.path(), gone);
    const bool is_as_we_left_it = size == size_ && size > 0;
    size_ = size;
    return !is_as_we_left_it && find_other_writer() >= 0;
  }

 private:
  bool is_writer(int fd) const {
    return file_.is_open_as(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
  }

  int find_other_writer() const {
    std::error_code no_proc;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", no_proc)) {
      if (const int fd = std::stoi(entry.path().filename()); is_writer(fd)) return fd;
    }
    return -1;
  }

  PerfFile file_{cleared_path()};
  int other_writer_ = find_other_writer();
  uintmax_t size_ = 0;
};

}  // namespace

std::unique_ptr<Listener> make_perf_map() { return std::make_unique<PerfMap>(); }

}  // namespace jitprobe::announce
