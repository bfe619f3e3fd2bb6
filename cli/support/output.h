// Where results go: standard output, or a file that appears whole or not at all.
#pragma once

#include <jitprobe/exception.h>
#include <sys/types.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace jitprobe::cli {

/// The reader has seen enough, as `head` does. It is no failure.
class ClosedPipe : public Exception {
 public:
  ClosedPipe() : Exception("the pipe was closed") {}
};

/// Buffered standard output. A failed write throws. Nothing is flushed by the destructor.
class Output {
 public:
  Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void write(std::string_view bytes) {
    buffer_ += bytes;
    flush_if_full();
  }

  /// To format without a copy, append to this and call flush_if_full().
  std::string& buffer() { return buffer_; }
  void flush_if_full() {
    if (buffer_.size() >= kFlushSize) flush();
  }
  void flush();

 protected:
  [[noreturn]] void fail(int error) const;
  int fd() const { return fd_; }
  void set_fd(int fd) { fd_ = fd; }
  void expect_sync() { will_be_synced_ = true; }
  void set_name(std::string_view name);

 private:
  static constexpr size_t kFlushSize = size_t{64} * 1024;
  static constexpr size_t kWritebackSize = size_t{8} << 20;

  int fd_ = STDOUT_FILENO;
  std::string name_ = "standard output";
  std::string buffer_;
  bool will_be_synced_ = false;
  size_t since_writeback_ = 0;
};

/// Until commit(), what was at `path` stays as it is, and neither an error nor Ctrl-C leaves a file
/// behind. "-", a pipe and a device are written directly. Only one may live at a time.
class OutputFile : public Output {
 public:
  /// `mode`, less the umask, is that of a new file. One that is replaced keeps its own.
  explicit OutputFile(const std::filesystem::path& path, mode_t mode = 0666);
  ~OutputFile();

  void commit();

  /// False for what is written directly.
  bool can_rewrite() const { return !draft_.empty(); }
  /// Replaces the first bytes. It must be the last write.
  void rewrite_start(std::string_view bytes);

 private:
  std::filesystem::path path_;
  std::string draft_;  ///< empty if there is none
};

}  // namespace jitprobe::cli
