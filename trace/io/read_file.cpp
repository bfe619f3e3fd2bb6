#include "trace/io/read_file.h"

#include <fcntl.h>
#include <fmt/core.h>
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
#include "trace/import/jpt/reader.h"

namespace jitprobe::trace {
namespace {

using format::ChunkHeader;
using format::kChunkSize;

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
    if (on_progress_) on_progress_(bytes_read_, first_size_);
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
  FileAccess(const Input& input, uint64_t size) : input_(input), size_(size) {}

  uint64_t size() const override { return size_; }
  size_t read_at(uint64_t offset, std::span<std::byte> into) const override {
    return input_.read_at(offset, into);
  }

 private:
  const Input& input_;
  uint64_t size_;
};

Health read_stream(const Input& input, Sink& sink) {
  const FileAccess file(input, input.size().value_or(0));
  const std::unique_ptr<Importer> importer =
      make_importer(sink, {.file = file.size() > 0 ? &file : nullptr});
  std::vector<std::byte> buffer(kChunkSize);
  while (const uint32_t size = input.read_next(buffer)) {
    importer->parse(std::span(buffer).first(size));
  }
  return importer->finish();
}

void for_each_chunk(const Input& input, uint64_t file_size, auto visit) {
  for (uint64_t offset = kChunkSize; offset < file_size; offset += kChunkSize) {
    ChunkHeader header{};
    input.read_at(offset, std::as_writable_bytes(std::span(&header, 1)));
    visit(offset, header);
  }
}

jpt::ChunkPtr read_chunk(const Input& input, uint64_t offset, uint32_t size) {
  jpt::ChunkPtr chunk = jpt::make_chunk();
  chunk->header = {};
  chunk->size = input.read_at(offset, chunk->storage().first(size));
  return chunk;
}

/// `places` holds each chunk's `opened` and offset.
jpt::SwitchQueue::Source switch_source(const Input& input,
                                       std::vector<std::pair<uint64_t, uint64_t>> places) {
  std::ranges::sort(places, std::greater());
  return [&input, places = std::move(places)]() mutable -> jpt::ChunkPtr {
    while (!places.empty()) {
      const auto [opened, offset] = places.back();
      places.pop_back();
      jpt::ChunkPtr chunk = read_chunk(input, offset, kChunkSize);
      // A running program may have used it again.
      if (chunk->size >= sizeof(ChunkHeader) && chunk->header.opened == opened) return chunk;
    }
    return nullptr;
  };
}

enum class Hits : uint8_t { wanted, unwanted };

// Definitions go first, so that no hit has to wait in memory for its own.
Health read_seekable(const Input& input, uint64_t file_size, Sink& sink, Hits hits) {
  std::vector<std::byte> start(kChunkSize);
  start.resize(input.read_at(0, start));
  jpt::Reader reader(start, sink);

  std::vector<std::pair<uint64_t, uint64_t>> ring;  // `opened` and offset
  std::vector<std::pair<uint64_t, uint64_t>> switches;
  for_each_chunk(input, file_size, [&](uint64_t offset, const ChunkHeader& header) {
    if (header.kind == format::ChunkKind::switches) {
      switches.emplace_back(header.opened, offset);
    } else if (header.kind != format::ChunkKind::events) {
      reader.add(read_chunk(input, offset, jpt::meaningful_bytes(header)));
    } else if (reader.is_ring()) {
      reader.note_process(header);
      ring.emplace_back(header.opened, offset);
    } else if (hits == Hits::unwanted) {
      reader.skip_events(header);
    }
  });
  reader.end_definitions();
  if (!switches.empty() && (hits == Hits::wanted || reader.is_ring())) {
    reader.fetch_switches_from(switch_source(input, std::move(switches)));
  }

  if (reader.is_ring()) {
    std::ranges::sort(ring);
    for (const auto& [opened, offset] : ring) {
      jpt::ChunkPtr chunk = read_chunk(input, offset, kChunkSize);
      if (chunk->header.opened == opened) {
        reader.add(std::move(chunk));
      } else {
        reader.skip_events(chunk->header);  // A running program has used it again.
      }
    }
  } else if (hits == Hits::wanted) {
    for_each_chunk(input, file_size, [&](uint64_t offset, const ChunkHeader& header) {
      if (header.kind != format::ChunkKind::events) return;
      reader.add(read_chunk(input, offset, jpt::meaningful_bytes(header)));
    });
  }
  // A file that is still being recorded may have grown since its size was taken.
  return reader.finish(input.size().value_or(file_size));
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
    const std::optional<uint64_t> size = input.size();
    return size && is_own_format(input) ? read_seekable(input, *size, sink, hits)
                                        : read_stream(input, sink);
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
