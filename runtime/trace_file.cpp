#include "runtime/trace_file.h"

#include <jitprobe/exception.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "runtime/clock.h"
#include "runtime/growth.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

namespace fs = std::filesystem;
using format::kChunkSize;

// Beside a ring: its writer's own chunk, and some for definitions, counters and other threads.
constexpr uint64_t kSpareChunks = 7;
constexpr uint64_t kLargestRing = uint64_t{1} << 40;
// Between the first two clock samples: they give the rate even if the program dies at once.
constexpr auto kFirstSampleInterval = std::chrono::milliseconds(2);

std::string describe_growth_error(int error) {
  switch (error) {
    case ENOSPC: return "the disk is nearly full";
    case EFBIG: return "the limit on file size (ulimit -f) is reached";
    case ENOMEM: return "no more of it can be mapped (ulimit -v)";
    default: return std::strerror(error);
  }
}

[[noreturn]] void fail(const fs::path& path, std::string_view cause) {
  throw Exception(fmt::format("can't write the trace {}: {}", path.string(), cause));
}

int64_t offset_from_monotonic(clockid_t clock) {
  timespec other{};
  timespec monotonic{};
  clock_gettime(clock, &other);
  clock_gettime(CLOCK_MONOTONIC, &monotonic);
  return ((other.tv_sec - monotonic.tv_sec) * 1'000'000'000) + other.tv_nsec - monotonic.tv_nsec;
}

/// The best of a few short rounds, of which an interrupt spoils only one.
uint64_t picoseconds_per_read(format::Clock clock) {
  constexpr uint64_t kReads = 500;
  uint64_t best = UINT64_MAX;
  for (int round = 0; round < 5; ++round) {
    const uint64_t start = monotonic_ns();
    for (uint64_t i = 0; i < kReads; ++i) read_ticks(clock);
    best = std::min(best, monotonic_ns() - start);
  }
  return best * 1000 / kReads;
}

void write_header(format::FileHeader& header, const TraceFileOptions& options) {
  header.magic = format::kMagic;
  header.version = format::kVersion;
  header.architecture = machine::kArchitecture;
  header.clock = options.clock;
  header.watched = options.watched ? 1 : 0;
  header.realtime_offset_ns = offset_from_monotonic(CLOCK_REALTIME);
  header.boottime_offset_ns = offset_from_monotonic(CLOCK_BOOTTIME);
  header.clock_read_ps = picoseconds_per_read(header.clock);
  sample_clock_now(header);
  std::this_thread::sleep_for(kFirstSampleInterval);
  sample_clock_if_due(header, read_ticks(header.clock));
}

}  // namespace

// The file is made under another name, so that a failure leaves an earlier trace where it is.
TraceFile::TraceFile(const fs::path& path, TraceFileOptions options) {
  std::error_code error;
  path_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail(path, error.message());
  const bool exists = fs::exists(path_, error);
  if (exists && !fs::is_regular_file(path_, error)) fail(path, "it is not a regular file");
  if (options.ring_bytes > kLargestRing) fail(path, "a ring has at most 1 TiB");

  std::string draft = path_.string() + ".XXXXXX";
  const int fd = mkostemp(draft.data(), O_APPEND | O_CLOEXEC);
  if (fd < 0) fail(path, std::strerror(errno));
  const auto give_up = [&](int cause) {
    if (header_ != nullptr) munmap(header_, kChunkSize);
    close(fd);
    unlink(draft.c_str());
    fail(path, describe_growth_error(cause));
  };

  const uint64_t ring_chunks =
      options.ring_bytes == 0 ? 0 : std::max<uint64_t>(options.ring_bytes / kChunkSize, 2) - 1;
  const uint64_t backed_chunks = ring_chunks == 0 ? 0 : ring_chunks + kSpareChunks;
  if (const int cause = grow_file(fd, (backed_chunks + 1) * kChunkSize)) give_up(cause);
  void* mapping = mmap(nullptr, kChunkSize, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) give_up(errno);
  header_ = static_cast<format::FileHeader*>(mapping);
  header_->ring_chunks = ring_chunks;
  header_->backed_chunks = backed_chunks;
  write_header(*header_, options);

  if (exists && rename(path_.c_str(), (path_.string() + ".old").c_str()) != 0) give_up(errno);
  if (rename(draft.c_str(), path_.c_str()) != 0) give_up(errno);
  // The program may close descriptors that it does not know, so none is kept.
  fstat(fd, &identity_);
  close(fd);
}

TraceFile::~TraceFile() { munmap(header_, kChunkSize); }

void TraceFile::sample_clock() { sample_clock_if_due(*header_, read_ticks(header_->clock)); }

std::optional<std::string> TraceFile::growth_problem() const {
  const uint32_t error = shared(header_->growth_error);
  if (error == 0) return std::nullopt;
  return describe_growth_error(static_cast<int>(error));
}

void TraceFile::finish(format::Ending ending, uint32_t code) {
  sample_clock_now(*header_);
  header_->ending_code = code;
  shared(header_->ending) = ending;

  const int fd = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (fd < 0) return;
  struct stat status{};
  // Each process that has the file mapped holds a shared lock, and would die of a shorter file.
  if (fstat(fd, &status) == 0 && status.st_dev == identity_.st_dev &&
      status.st_ino == identity_.st_ino && flock(fd, LOCK_EX | LOCK_NB) == 0) {
    header_->backed_chunks = header_->chunk_count;
    std::ignore = ftruncate(fd, static_cast<off_t>((header_->chunk_count + 1) * kChunkSize));
    flock(fd, LOCK_UN);  // Closing would not do it, if another thread has just forked.
  }
  close(fd);
}

}  // namespace jitprobe
