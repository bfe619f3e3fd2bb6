// A file that this process appends to, for perf. It is opened for each write, since programs close
// descriptors that they don't know, and use their numbers again.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "runtime/descriptor.h"

namespace jitprobe::announce {

class PerfFile {
 public:
  /// Makes the file, for its owner alone, unless it exists. Throws if it is not this user's.
  explicit PerfFile(std::string path);

  /// False in the child of a fork.
  bool is_of_this_process() const { return pid_ == getpid(); }
  bool is_open_as(int fd) const;
  const std::string& path() const { return path_; }

  /// These throw if the file has been replaced, or if it would fill the disk or pass RLIMIT_FSIZE.
  Descriptor open() const;
  void append(const Descriptor& to, std::string_view bytes) const;

 private:
  [[noreturn]] void fail(std::string_view reason) const;

  std::string path_;
  pid_t pid_ = getpid();
  struct stat identity_{};
};

}  // namespace jitprobe::announce
