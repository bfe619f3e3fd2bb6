#include "cli/support/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

std::atomic<const char*> unfinished_draft = nullptr;

void remove_draft_and_die(int signal) {
  if (const char* draft = unfinished_draft) unlink(draft);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_draft_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    if (std::signal(signal, remove_draft_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

mode_t current_umask() {
  const mode_t mask = umask(0);
  umask(mask);
  return mask;
}

}  // namespace

Output::Output() {
  // Both become errors of write().
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void Output::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(fd_, rest.data(), rest.size()));
    if (written < 0 && errno == EPIPE) throw ClosedPipe();
    if (written < 0) fail(errno);
    rest.remove_prefix(written);
  }
  since_writeback_ += buffer_.size();
  if (will_be_synced_ && since_writeback_ >= kWritebackSize) {
    // The disk works while we do. Errors show at the sync.
    sync_file_range(fd_, 0, 0, SYNC_FILE_RANGE_WRITE);
    since_writeback_ = 0;
  }
  buffer_.clear();
}

void Output::set_name(std::string_view name) { name_ = escaped(name); }

void Output::fail(int error) const {
  throw Exception(fmt::format("can't write {}: {}", name_, std::strerror(error)));
}

OutputFile::OutputFile(const std::filesystem::path& path, mode_t mode) {
  if (path == "-") return;
  set_name(path.native());
  struct stat existing = {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists ? access(path.c_str(), W_OK) != 0 : errno != ENOENT || !path.has_filename()) {
    fail(errno);
  }
  if (exists && !S_ISREG(existing.st_mode)) {
    set_fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (fd() < 0) fail(errno);
    return;
  }
  path_ = exists ? std::filesystem::canonical(path) : path;  // A symbolic link stays one.
  draft_ = path_.parent_path() / ".jitprobe-XXXXXX";
  remove_draft_on_signals();
  unfinished_draft = draft_.c_str();
  set_fd(mkostemp(draft_.data(), O_CLOEXEC));
  if (fd() < 0) {
    unfinished_draft = nullptr;
    fail(errno);
  }
  fchmod(fd(), exists ? existing.st_mode & ACCESSPERMS : mode & ~current_umask());
  expect_sync();
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
  unfinished_draft = nullptr;
  if (fd() != STDOUT_FILENO) close(fd());
}

void OutputFile::rewrite_start(std::string_view bytes) {
  flush();
  if (lseek(fd(), 0, SEEK_SET) != 0) fail(errno);
  write(bytes);
}

void OutputFile::commit() {
  flush();
  if (draft_.empty()) return;
  if (fdatasync(fd()) != 0 || rename(draft_.c_str(), path_.c_str()) != 0) fail(errno);
  unfinished_draft = nullptr;
  draft_.clear();
}

}  // namespace jitprobe::cli
