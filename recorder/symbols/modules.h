// The files that sampled processes have mapped as code. Processes share them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "recorder/symbols/elf_file.h"

namespace jitprobe::symbols {

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t inode = 0;
  std::string path;  ///< as the kernel has it: also "//anon" or "[vdso]"

  /// False for the kinds of memory that engines generate code in.
  bool is_of_file() const;
  std::string_view file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
};

/// Whether it is of our library or of an agent.
bool is_ours(const Mapping& mapping);

/// Opens a regular file as that process sees it. Returns -1 if it can't.
int open_in(pid_t pid, const std::string& path, int flags = 0);

class Modules {
 public:
  /// Null if it is no ELF file, or no longer the one that was mapped.
  std::shared_ptr<ElfFile> open(pid_t pid, const Mapping& mapping);

  /// Files that were damaged, replaced or gone.
  uint64_t unusable() const { return unusable_; }

 private:
  using Identity = std::tuple<dev_t, ino_t, time_t, long>;

  std::shared_ptr<ElfFile> vdso_;
  std::map<Identity, std::shared_ptr<ElfFile>> files_;
  time_t started_ = time(nullptr);
  uint64_t unusable_ = 0;
};

}  // namespace jitprobe::symbols
