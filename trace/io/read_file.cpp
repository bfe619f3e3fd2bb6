#include "trace/io/read_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "printer/escape.h"
#include "trace/import/importer.h"
#include "trace/import/jpt/parser.h"

namespace jitprobe::trace {
namespace {

using jpt::Hits;

class Input {
 public:
  Input(const std::filesystem::path& path, OnProgress on_progress)
      : on_progress_(std::move(on_progress)),
        name_(path == "-" ? "standard input" : escaped(path.native())),
        fd_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (fd_ < 0) fail(std::strerror(errno));
    first_size_ = size();
  }
  ~Input() { close(fd_); }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  [[noreturn]] void fail(std::string_view cause) const {
    throw Exception(fmt::format("can't read {}: {}", name_, cause));
  }

  /// Nothing, if it can only be read as a stream.
  std::optional<uint64_t> size() const {
    struct stat status = {};
    if (fstat(fd_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
  }

  uint64_t inode() const {
    struct stat status = {};
    fstat(fd_, &status);
    return status.st_ino;
  }

  /// Each process that records into a trace holds a shared lock on it.
  bool is_locked() const {
    if (flock(fd_, LOCK_EX | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    flock(fd_, LOCK_UN);
    return false;
  }

  uint32_t read_next(std::span<std::byte> into) const {
    return checked(TEMP_FAILURE_RETRY(read(fd_, into.data(), into.size())));
  }

  /// Fills `into`, unless the file ends first.
  uint32_t read_at(uint64_t offset, std::span<std::byte> into) const {
    uint32_t done = 0;
    while (done < into.size()) {
      const uint32_t size = checked(TEMP_FAILURE_RETRY(
          pread(fd_, &into[done], into.size() - done, static_cast<off_t>(offset + done))));
      if (size == 0) break;
      done += size;
    }
    return done;
  }

 private:
  uint32_t checked(ssize_t result) const {
    if (result < 0) fail(std::strerror(errno));
    bytes_read_ += result;
    if (on_progress_)
      on_progress_(std::min(bytes_read_, first_size_.value_or(UINT64_MAX)), first_size_);
    return static_cast<uint32_t>(result);
  }

  OnProgress on_progress_;
  std::string name_;
  int fd_;
  std::optional<uint64_t> first_size_;
  mutable uint64_t bytes_read_ = 0;
};

class FileAccess : public RandomAccess {
 public:
  explicit FileAccess(const Input& input) : input_(input) {}

  uint64_t size() const override { return input_.size().value_or(0); }
  size_t read_at(uint64_t offset, std::span<std::byte> into) const override {
    return input_.read_at(offset, into);
  }
  bool has_writers() const override { return input_.is_locked(); }
  std::optional<uint64_t> inode() const override { return input_.inode(); }

 private:
  const Input& input_;
};

Health read_stream(const Input& input, Sink& sink, const Origin& origin) {
  const std::unique_ptr<Importer> importer = make_importer(sink, origin);
  std::vector<std::byte> buffer(format::kChunkSize);
  while (const uint32_t size = input.read_next(buffer)) {
    importer->parse(std::span(buffer).first(size));
  }
  return importer->finish();
}

bool is_own_format(const Input& input) {
  std::array<char, format::kMagic.size()> magic{};
  input.read_at(0, std::as_writable_bytes(std::span<char>(magic)));
  return magic == format::kMagic;
}

Health read_path(const std::filesystem::path& path, Sink& sink, Hits hits,
                 const OnProgress& on_progress) {
  const Input input(path, on_progress);
  try {
    const FileAccess file(input);
    const Origin origin = {.file = file.size() > 0 ? &file : nullptr};
    return origin.file != nullptr && is_own_format(input)
               ? jpt::Parser(sink, origin, hits).read_file()
               : read_stream(input, sink, origin);
  } catch (const Refusal& refusal) {
    input.fail(refusal.what());
  }
}

}  // namespace

Health read_file(const std::filesystem::path& path, Sink& sink, const OnProgress& on_progress) {
  return read_path(path, sink, Hits::wanted, on_progress);
}

Health read_totals(const std::filesystem::path& path, Sink& sink) {
  return read_path(path, sink, Hits::unwanted, {});
}

}  // namespace jitprobe::trace
