#include <sys/stat.h>

#include <algorithm>

#include "recorder/perf/records.h"
#include "recorder/symbols/code_file.h"

namespace jitprobe::symbols {
namespace {

using perf::Fields;

constexpr uint32_t kMagic = 0x4a69'5444;
constexpr uint64_t kHasCpuClock = 1;
constexpr size_t kMaxLinesRecord = 16 << 20;

struct FileHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};

enum class RecordKind : uint32_t { load = 0, move = 1, lines = 2 };

struct RecordHeader {
  RecordKind kind;
  uint32_t size;
  uint64_t time;
};

/// The name and the code follow.
struct Load {
  uint32_t pid, tid;
  uint64_t mapped_address, address, size, index;
};

struct Move {
  uint32_t pid, tid;
  uint64_t mapped_address, from, to, size, index;
};

/// So many lines follow, each with its file's name behind it.
struct Lines {
  uint64_t address, count;
};

struct Line {
  uint64_t address;
  uint32_t line, discriminator;
};

Fields fields_of(const std::string& bytes) { return Fields(std::as_bytes(std::span(bytes))); }

}  // namespace

void Jitdump::read(uint64_t since, CodeNews& news) {
  struct stat status{};
  if (is_hopeless_ || fstat(fd(), &status) != 0 || (offset_ == 0 && !read_header(news))) return;
  while (read_record(since, status.st_size, news)) {
  }
}

bool Jitdump::read_header(CodeNews& news) {
  const std::string bytes = read_at(fd(), 0, sizeof(FileHeader));
  if (bytes.size() < sizeof(FileHeader)) return false;
  const auto header = fields_of(bytes).take<FileHeader>();
  is_hopeless_ = header.magic != kMagic || header.size < sizeof header;
  if (is_hopeless_) ++news.damaged;
  has_our_clock_ = (header.flags & kHasCpuClock) == 0;
  offset_ = header.size;
  return !is_hopeless_;
}

bool Jitdump::read_record(uint64_t since, uint64_t file_size, CodeNews& news) {
  if (offset_ + sizeof(RecordHeader) > file_size) return false;
  std::string bytes =
      read_at(fd(), offset_, sizeof(RecordHeader) + sizeof(Load) + blocks::kMaxSymbolText);
  const auto header = fields_of(bytes).take<RecordHeader>();
  if (header.size < sizeof header) {
    ++news.damaged;
    is_hopeless_ = true;
    return false;
  }
  if (offset_ + header.size > file_size) return false;
  const uint64_t start = std::exchange(offset_, offset_ + header.size);
  bytes.resize(std::min<size_t>(bytes.size(), header.size));
  Fields fields = fields_of(bytes);
  fields.take<RecordHeader>();

  Announcement made = {has_our_clock_ ? header.time : since};
  uint64_t size = 0;
  bool is_whole = true;
  if (header.kind == RecordKind::load) {
    const auto load = fields.take<Load>();
    const std::string_view name = fields.text();
    size = load.size;
    is_whole = size < header.size && sizeof header + sizeof load + name.size() + size < header.size;
    made.routine = {.symbol = {.kind = format::CodeKind::generated,
                               .address = load.address,
                               .name = std::string(name)},
                    .dump = shared_from_this(),
                    // Padding may follow the code.
                    .bytes_at = name.size() < blocks::kMaxSymbolText
                                    ? start + sizeof header + sizeof load + name.size() + 1
                                    : offset_ - size,
                    .lines_at = std::exchange(lines_at_, 0)};
  } else if (header.kind == RecordKind::move) {
    const auto move = fields.take<Move>();
    size = move.size;
    is_whole = header.size >= sizeof header + sizeof move && move.from != 0;
    made.moved_from = move.from;
    made.routine.symbol.address = move.to;
  } else if (header.kind == RecordKind::lines) {
    lines_at_ = start;
  }
  if (!is_whole || !is_possible_range(made.routine.symbol.address, size)) {
    ++news.damaged;
  } else if (size > 0) {
    made.routine.size = static_cast<uint32_t>(size);
    news.announcements.push_back(std::move(made));
  }
  return true;
}

std::vector<SourceLine> Jitdump::lines_of(const Routine& routine) const {
  if (routine.lines_at == 0) return {};
  const uint32_t size =
      fields_of(read_at(fd(), routine.lines_at, sizeof(RecordHeader))).take<RecordHeader>().size;
  const std::string bytes =
      read_at(fd(), routine.lines_at, std::min<size_t>(size, kMaxLinesRecord));
  Fields fields = fields_of(bytes);
  fields.take<RecordHeader>();
  const auto [address, count] = fields.take<Lines>();
  std::vector<SourceLine> lines;
  std::string_view file;
  while (address == routine.symbol.address && lines.size() < count && !fields.rest().empty()) {
    const auto line = fields.take<Line>();
    // This one byte stands for the file of the line before.
    if (const std::string_view name = fields.text(); name != "\xff") file = name;
    if (line.address - address >= routine.size) continue;
    lines.push_back({static_cast<uint32_t>(line.address - address),
                     std::string(file.substr(0, blocks::kMaxSymbolText)), line.line});
  }
  return lines;
}

}  // namespace jitprobe::symbols
