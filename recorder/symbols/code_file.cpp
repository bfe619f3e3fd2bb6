#include "recorder/symbols/code_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "recorder/perf/records.h"
#include "runtime/code_log.h"

namespace jitprobe::symbols {
namespace {

constexpr size_t kPieceSize = 64 << 10;
constexpr size_t kTailSize = 256;

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// It must be followed by more.
std::optional<uint64_t> take_hex(std::string_view& text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, 16);
  const std::string_view rest(end, text.end());
  text = without_blanks(rest);
  return error == std::errc() && text.size() < rest.size() ? std::optional(number) : std::nullopt;
}

void add_map_line(std::string_view line, uint64_t time, CodeNews& news) {
  if (line.empty()) return;
  const std::optional<uint64_t> address = take_hex(line);
  const std::optional<uint64_t> size = take_hex(line);
  if (!address || !size || !is_possible_range(*address, *size)) {
    ++news.damaged;
  } else if (*size > 0) {
    news.announcements.push_back(
        {.monotonic_ns = time,
         .routine = {{.kind = format::CodeKind::generated,
                      .address = *address,
                      .name = std::string(line.substr(0, blocks::kMaxSymbolText))},
                     static_cast<uint32_t>(*size)}});
  }
}

}  // namespace

std::string read_at(int fd, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, bytes.data(), size, static_cast<off_t>(offset)));
  bytes.resize(std::max<ssize_t>(got, 0));
  return bytes;
}

void PerfMap::read(uint64_t since, CodeNews& news) {
  struct stat status{};
  if (fstat(fd(), &status) != 0) return;
  const auto size = static_cast<uint64_t>(status.st_size);
  // V8 empties it, and the JVM writes it anew.
  if (read_at(fd(), offset_ - tail_.size(), tail_.size()) != tail_) {
    offset_ = 0;
    tail_.clear();
  }
  while (offset_ < size && !is_hopeless_) {
    const std::string piece = read_at(fd(), offset_, kPieceSize);
    std::string_view rest = piece;
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      add_map_line(without_blanks(rest.substr(0, end)), since, news);
    }
    const size_t taken = piece.size() - rest.size();
    offset_ += taken;
    if (taken > 0)
      tail_ = piece.substr(taken - std::min(taken, kTailSize), std::min(taken, kTailSize));
    is_hopeless_ = rest.size() == kPieceSize;
    if (is_hopeless_) ++news.damaged;
    if (piece.size() < kPieceSize) return;
  }
}

CodeLog::CodeLog(const char* variable) : CodeFile(memfd_create("jitprobe-code", MFD_CLOEXEC)) {
  struct stat status{};
  if (fstat(fd(), &status) != 0) {
    throw Exception(fmt::format("memfd_create: {}", std::strerror(errno)));
  }
  const std::string place = fmt::format("{} /proc/{}/fd/{}", status.st_ino, getpid(), fd());
  setenv(variable, place.c_str(), 1);
}

void CodeLog::read(uint64_t /*since*/, CodeNews& news) {
  const uint64_t start = offset_;
  for (bool has_more = true; has_more;) {
    const std::string piece = read_at(fd(), offset_, kPieceSize);
    has_more = piece.size() == kPieceSize;
    for (perf::Fields rest(std::as_bytes(std::span(piece)));
         rest.rest().size() >= sizeof(code_log::Entry);) {
      const auto entry = rest.take<code_log::Entry>();
      if (entry.name_size > code_log::kMaxName || entry.kind > format::CodeKind::unknown) {
        ++news.damaged;
        offset_ = lseek(fd(), 0, SEEK_END);
        return;
      }
      const auto name = rest.bytes(entry.name_size);
      if (name.size() < entry.name_size) break;
      offset_ += sizeof entry + name.size();
      if (!is_possible_range(entry.address, entry.size)) continue;
      news.announcements.push_back(
          {entry.monotonic_ns,
           entry.pid,
           entry.moved_from,
           {{.kind = entry.kind,
             .address = entry.address,
             .name = {reinterpret_cast<const char*>(name.data()), name.size()}},
            entry.size},
           entry.is_patched != 0});
    }
  }
  if (offset_ / kPieceSize == start / kPieceSize) return;
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
            static_cast<off_t>(offset_ / kPieceSize * kPieceSize));
}

}  // namespace jitprobe::symbols
