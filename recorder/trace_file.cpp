#include "recorder/trace_file.h"

#include <jitprobe/exception.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <system_error>

#include "recorder/blocks/block_writer.h"
#include "runtime/growth.h"
#include "runtime/pool.h"
#include "runtime/trace_memory.h"

namespace jitprobe {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLargestRing = uint64_t{1} << 40;
// Out of the way of the numbers that programs expect, above all of a closed stdout.
constexpr int kLowestDescriptor = 200;

[[noreturn]] void fail(const fs::path& path, std::string_view cause) {
  throw Exception(fmt::format("can't write the trace {}: {}", path.string(), cause));
}

[[noreturn]] void fail(int error) { throw std::system_error(error, std::generic_category()); }

uint64_t random_run() {
  std::random_device device;
  return uint64_t{device()} << 32 | device() | 1;
}

bool is_same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

}  // namespace

std::string describe_growth_error(int error) {
  switch (error) {
    case ENOSPC: return "the disk is nearly full";
    case EFBIG: return "the limit on file size (ulimit -f) is reached";
    case ENOMEM: return "no more of it can be mapped (ulimit -v)";
    case ENOBUFS: return "the ring is full, and its recorder has gone";
    default: return std::strerror(error);
  }
}

TraceFile::TraceFile(const fs::path& path, uint64_t ring_bytes, bool is_watched)
    : run_(random_run()) {
  std::error_code error;
  path_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail(path, error.message());
  if (fs::exists(path_, error) && !fs::is_regular_file(path_, error)) {
    fail(path, "it is not a regular file");
  }
  if (ring_bytes > kLargestRing) fail(path, "a ring has at most 1 TiB");

  draft_ = path_.string() + ".XXXXXX";
  const int fd = mkostemp(draft_.data(), O_CLOEXEC);
  if (fd < 0) fail(path, std::strerror(errno));
  try {
    fstat(fd, &identity_);
    open_as(fd);
    if (const int cause = check_room(fd_, 0, format::kHeaderSize + ring_bytes)) fail(cause);
    write(0, std::vector<std::byte>(format::kHeaderSize));
    header_ = reinterpret_cast<format::FileHeader*>(map(0, format::kChunkSize));
  } catch (const std::system_error& cause) {
    close();
    refuse(cause.code().value());
  }
  header_->ring_bytes = ring_bytes;
  header_->pool.is_watched = is_watched ? 1 : 0;
  header_->inode = identity_.st_ino;
  blocks::start_header(*header_, run_);
}

TraceFile::~TraceFile() { close(); }

void TraceFile::close() {
  for (const std::span<std::byte> mapping : mappings_) {
    remove_trace_memory(mapping.data());
    munmap(mapping.data(), mapping.size());
  }
  if (has_descriptor()) ::close(fd_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void TraceFile::refuse(int error) const { fail(path_, describe_growth_error(error)); }

void TraceFile::publish() {
  if (rename(path_.c_str(), (path_.string() + ".old").c_str()) != 0 && errno != ENOENT)
    refuse(errno);
  if (rename(draft_.c_str(), path_.c_str()) != 0) refuse(errno);
  draft_.clear();
}

bool TraceFile::has_recorder(const fs::path& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  const auto header = std::make_unique<format::FileHeader>();
  // A copy, or a file from before a reboot, only says so.
  const bool has_one = ::read(fd, header.get(), sizeof *header) == sizeof *header &&
                       header->magic == format::kMagic && header->version == format::kVersion &&
                       pool::has_recorder(header->pool) && flock(fd, LOCK_EX | LOCK_NB) != 0;
  ::close(fd);
  return has_one;
}

void TraceFile::open_as(int fd) {
  fd_ = fcntl(fd, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (fd_ < 0) fd_ = fcntl(fd, F_DUPFD_CLOEXEC, 3);
  ::close(fd);
  if (fd_ < 0) fail(EMFILE);
  flock(fd_, LOCK_SH | LOCK_NB);
}

int TraceFile::descriptor() {
  struct stat status{};
  if (fstat(fd_, &status) != 0 || !is_same_file(status, identity_)) {
    const int fd = open(path_.c_str(), O_RDWR | O_CLOEXEC);
    if (fd < 0) fail(errno);
    if (fstat(fd, &status) != 0 || !is_same_file(status, identity_)) {
      ::close(fd);
      fail(ESTALE);
    }
    open_as(fd);
  }
  if (header_ != nullptr &&
      (header_->run != run_ || static_cast<uint64_t>(status.st_size) < header_->blocks_end)) {
    fail(ENODATA);
  }
  return fd_;
}

bool TraceFile::is_intact() try {
  descriptor();
  return true;
} catch (const std::system_error& error) {
  return error.code().value() != ENODATA;
}

void TraceFile::claim(uint64_t end) {
  if (const int error = check_room(descriptor(), header_->blocks_end, end)) fail(error);
  shared(header_->claimed_end) = end;
}

void TraceFile::write(uint64_t offset, std::span<const std::byte> bytes) {
  for (const int fd = descriptor(); !bytes.empty();) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) fail(errno);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void TraceFile::read(uint64_t offset, std::span<std::byte> into) {
  const ssize_t size =
      TEMP_FAILURE_RETRY(pread(descriptor(), into.data(), into.size(), static_cast<off_t>(offset)));
  if (size != std::ssize(into)) fail(size < 0 ? errno : EIO);
}

std::byte* TraceFile::map(uint64_t offset, size_t size) {
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(),
                       static_cast<off_t>(offset));
  if (mapping == MAP_FAILED) fail(errno);
  add_trace_memory(mapping, size);
  return mappings_.emplace_back(static_cast<std::byte*>(mapping), size).data();
}

void TraceFile::truncate(uint64_t size) {
  header_->blocks_end = size;
  if (ftruncate(descriptor(), static_cast<off_t>(size)) != 0) fail(errno);
  header_->claimed_end = size;
}

bool TraceFile::is_locked_at(uint64_t offset) {
  struct flock lock = {
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(offset), .l_len = 1};
  return fcntl(descriptor(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool TraceFile::try_to_lock() try {
  return flock(descriptor(), LOCK_EX | LOCK_NB) == 0;
} catch (const std::system_error&) {
  return false;
}

// Closing would not do it, as forks have the descriptor too.
void TraceFile::unlock() const {
  if (has_descriptor()) flock(fd_, LOCK_UN);
}

bool TraceFile::has_descriptor() const {
  struct stat status{};
  return fstat(fd_, &status) == 0 && is_same_file(status, identity_);
}

}  // namespace jitprobe
