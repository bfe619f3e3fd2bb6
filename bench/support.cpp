#include "bench/support.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "bench/harness.h"
#include "runtime/format.h"

namespace jitprobe::bench {
namespace {

constexpr int kSkipStatus = 77;

std::string shell_quoted(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "' ";
}

template <typename T>
T read_at(std::ifstream& file, uint64_t offset) {
  T value{};
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(reinterpret_cast<char*>(&value), sizeof value)) {
    throw Exception(fmt::format("the trace has nothing at offset {}", offset));
  }
  return value;
}

/// Calls `visit(offset, fill)` for each chunk of that kind.
void visit_chunks(std::ifstream& file, const auto& visit,
                  format::ChunkKind kind = format::ChunkKind::events) {
  const uint64_t count = read_at<format::FileHeader>(file, 0).chunk_count;
  for (uint64_t i = 1; i <= count; ++i) {
    const auto chunk = read_at<format::ChunkHeader>(file, i * format::kChunkSize);
    if (chunk.kind == kind) visit(i * format::kChunkSize, chunk.fill);
  }
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = BENCH_BUILD_DIR "/scratch.XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void warm_free_memory(uint64_t bytes) {
  bytes = std::min<uint64_t>(bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 1, bytes);
  munmap(memory, bytes);
}

std::string output_of(const std::vector<std::string>& command) {
  std::string line;
  for (const std::string& word : command) line += shell_quoted(word);
  FILE* pipe = popen(line.c_str(), "r");
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), line);
  std::string output;
  for (int c = fgetc(pipe); c != EOF; c = fgetc(pipe)) output += static_cast<char>(c);
  const int status = pclose(pipe);
  if (status == 0) return output;

  const std::string reason = output.substr(0, output.find('\n'));
  if (WIFEXITED(status) && WEXITSTATUS(status) == kSkipStatus) throw Skip(reason);
  throw Exception(fmt::format("{}did not succeed. {}", line, reason));
}

std::string quiet_output_of(std::vector<std::string> command) {
  const ScratchFolder scratch;
  command.insert(command.begin(), {"sh", "-c", R"("$@" 2>"$0" || { s=$?; cat "$0" >&2; exit $s; })",
                                   scratch.path() / "stderr"});
  return output_of(command);
}

uint64_t total_of_events(const std::filesystem::path& trace) {
  std::ifstream file(trace, std::ios::binary);
  uint64_t committed = 0;
  visit_chunks(file, [&](uint64_t, uint64_t fill) { committed += format::events_ever(fill); });
  const uint64_t dropped = read_at<format::FileHeader>(file, 0).dropped_events;
  if (dropped != 0) throw Exception(fmt::format("{} events were dropped", dropped));
  return committed;
}

void expect_events(const std::filesystem::path& trace, uint64_t count) {
  const uint64_t committed = total_of_events(trace);
  if (committed != count) {
    throw Exception(fmt::format("of {} events, {} were recorded", count, committed));
  }
}

uint64_t total_of_counts(const std::filesystem::path& trace) {
  std::ifstream file(trace, std::ios::binary);
  uint64_t total = 0;
  const auto add_chunk = [&](uint64_t offset, uint64_t /*fill*/) {
    using Counters = std::array<uint64_t, format::kCountersPerChunk>;
    for (const uint64_t n : read_at<Counters>(file, offset + sizeof(format::ChunkHeader)))
      total += n;
  };
  visit_chunks(file, add_chunk, format::ChunkKind::counters);
  return total;
}

double bytes_per_event(const std::filesystem::path& trace) {
  std::ifstream file(trace, std::ios::binary);
  double bytes = 0;
  double events = 0;
  visit_chunks(file, [&](uint64_t offset, uint64_t fill) {
    for (uint32_t at = sizeof(format::ChunkHeader); at < format::used_bytes(fill);) {
      const auto record = read_at<format::RecordHeader>(file, offset + at);
      if (record.size == 0) throw Exception(fmt::format("empty record at offset {}", offset + at));
      at += record.size;
      if (record.site == format::kThreadSite) continue;
      bytes += record.size;
      ++events;
    }
  });
  if (events == 0) throw Exception("the trace holds no events");
  return bytes / events;
}

}  // namespace jitprobe::bench
