// The file that a recorder owns. Its methods throw std::system_error, but for the constructor and
// publish(), which tell the user.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "runtime/format.h"

namespace jitprobe {

/// In words for the user.
std::string describe_growth_error(int error);

class TraceFile {
 public:
  /// Makes an empty trace with mode 0600, under another name. So a failure leaves an earlier trace
  /// where it is.
  TraceFile(const std::filesystem::path& path, uint64_t ring_bytes, bool is_watched);
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  /// Gives it its name, and moves an existing file to `path`.old.
  void publish();
  [[noreturn]] void refuse(int error) const;

  /// Whether a recorder is at work on the trace at this path.
  static bool has_recorder(const std::filesystem::path& path);

  /// Absolute.
  const std::filesystem::path& path() const { return path_; }
  uint64_t run() const { return run_; }
  format::FileHeader& header() const { return *header_; }
  /// False once someone has emptied the file, or written another over it.
  bool is_intact();

  /// Comes before any write past the end. Stops short of filling the disk.
  void claim(uint64_t end);
  void write(uint64_t offset, std::span<const std::byte> bytes);
  void read(uint64_t offset, std::span<std::byte> into);
  std::byte* map(uint64_t offset, size_t size);
  void truncate(uint64_t size);

  /// Whether some process holds the lock on this byte.
  bool is_locked_at(uint64_t offset);
  /// Succeeds if no process has the file mapped, and keeps them from it until unlock().
  bool try_to_lock();
  void unlock() const;

 private:
  void open_as(int fd);
  /// A program with a Session may close descriptors that it does not know.
  int descriptor();
  bool has_descriptor() const;
  void close();

  std::filesystem::path path_;
  std::string draft_;
  uint64_t run_;
  int fd_ = -1;
  struct stat identity_{};
  std::vector<std::span<std::byte>> mappings_;
  format::FileHeader* header_ = nullptr;
};

}  // namespace jitprobe
