#include "recorder/symbols/modules.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace jitprobe::symbols {
namespace {

/// Each holds a descriptor. Past this, those that no process has mapped are closed.
constexpr size_t kMostKept = 128;

/// Every 64-bit process has the same.
std::shared_ptr<ElfFile> own_vdso() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return nullptr;
  const int fd = memfd_create("vdso", MFD_CLOEXEC);
  TEMP_FAILURE_RETRY(write(fd, header, header->e_shoff + (header->e_shnum * header->e_shentsize)));
  return std::make_shared<ElfFile>(fd, "[vdso]", format::CodeKind::engine);
}

}  // namespace

bool is_ours(const Mapping& mapping) {
  return mapping.file_name().starts_with("libjitprobe.so") ||
         (mapping.path.find("/lib/jitprobe/") != std::string::npos &&
          mapping.file_name().find("_agent.") != std::string::npos);
}

bool Mapping::is_of_file() const {
  return path.starts_with('/') && !path.starts_with("//") && !path.starts_with("/dev/zero") &&
         !path.ends_with(" (deleted)");
}

int open_in(pid_t pid, const std::string& path, int flags) {
  // Anybody may have put a pipe or a device there.
  flags |= O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const std::string root = fmt::format("/proc/{}/root", pid);
  for (const std::string& place : {root + path, path}) {
    struct stat status{};
    if (stat(place.c_str(), &status) == 0) {
      return S_ISREG(status.st_mode) ? open(place.c_str(), flags) : -1;
    }
    // Once the process has gone, we can only hope that it saw our own files.
    if (stat(root.c_str(), &status) == 0) break;
  }
  return -1;
}

std::shared_ptr<ElfFile> Modules::open(pid_t pid, const Mapping& mapping) {
  if (mapping.path == "[vdso]" && mapping.start > UINT32_MAX) {
    return vdso_ = vdso_ ? vdso_ : own_vdso();
  }
  if (!mapping.is_of_file()) return nullptr;
  const Descriptor file(open_in(pid, mapping.path));
  struct stat status{};
  // In an overlay or on Btrfs, the kernel may have told of another number for the same file.
  if (fstat(file.get(), &status) != 0 ||
      (status.st_ino != mapping.inode && status.st_ctime >= started_)) {
    ++unusable_;
    return nullptr;
  }
  if (files_.size() >= kMostKept) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  std::shared_ptr<ElfFile>& known =
      files_[{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}];
  if (!known) {
    known = std::make_shared<ElfFile>(
        fcntl(file.get(), F_DUPFD_CLOEXEC, 0), mapping.path,
        is_ours(mapping) ? format::CodeKind::probe : format::CodeKind::engine);
    if (known->is_damaged()) ++unusable_;
  }
  return known->is_elf() ? known : nullptr;
}

}  // namespace jitprobe::symbols
