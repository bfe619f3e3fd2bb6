// jit-PID.dump, as in the kernel's tools/perf/Documentation/jitdump-specification.txt.
#include <jitprobe/exception.h>

#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "jit/announce/bytes.h"
#include "jit/announce/listener.h"
#include "jit/announce/perf_file.h"
#include "jit/backend/backend.h"
#include "runtime/clock.h"

namespace jitprobe::announce {
namespace {

struct FileHeader {
  uint32_t magic = 0x4a69'5444;
  uint32_t version = 1;
  uint32_t size = sizeof(FileHeader);
  uint32_t machine = backend::elf_machine();
  uint32_t padding = 0;
  uint32_t pid = getpid();
  uint64_t time = monotonic_ns();  // the clock of `perf record -k 1`
  uint64_t flags = 0;
};

enum class RecordKind : uint32_t { code_load = 0, debug_info = 2 };

struct RecordHeader {
  RecordKind kind;
  uint32_t size;
  uint64_t time = monotonic_ns();
};

void put_record(std::string& out, RecordKind kind, const std::string& body) {
  put(out, RecordHeader{kind, static_cast<uint32_t>(sizeof(RecordHeader) + body.size())});
  out += body;
}

std::string debug_info(const CodeDefinition& code) {
  std::string body;
  put(body, code.address, uint64_t{code.lines.size() + 1});
  const auto put_entry = [&](uint64_t offset, const SourceLine& line) {
    put(body, code.address + offset, line.line, uint32_t{0});
    put_text(body, line.file);
  };
  for (const SourceLine& line : code.lines) put_entry(line.offset, line);
  put_entry(code.bytes.size(), code.lines.back());  // perf ends its table at the last entry.
  return body;
}

std::string code_load(const CodeDefinition& code, uint64_t index) {
  std::string body;
  put(body, getpid(), gettid(), code.address, code.address, uint64_t{code.bytes.size()}, index);
  put_text(body, code.name);
  return body + code.bytes;
}

/// In a folder of its own. That keeps it apart from another JIT's, and keeps the copies of the code
/// that `perf inject` puts beside it from other users.
std::string new_path() {
  const char* parent = secure_getenv("TMPDIR");
  std::string folder = std::filesystem::absolute(parent != nullptr && *parent ? parent : "/tmp") /
                       "jitprobe-jitdump-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw Exception(fmt::format("can't make {}: {}. Set TMPDIR to another folder", folder,
                                std::strerror(errno)));
  }
  return fmt::format("{}/jit-{}.dump", folder, getpid());
}

class Jitdump : public Listener {
 public:
  Jitdump() {
    const Descriptor file = file_.open();
    std::string header;
    put(header, FileHeader{});
    file_.append(file, header);
    // perf learns of the file by seeing it mapped as code. It stays so, for a perf that comes
    // later.
    void* marker = mmap(nullptr, header.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
    if (marker == MAP_FAILED) {
      throw Exception(fmt::format("can't map {}: {}. Set TMPDIR to a folder that is not noexec",
                                  file_.path(), std::strerror(errno)));
    }
    madvise(marker, header.size(), MADV_DONTFORK);
  }

  void add(const CodeDefinition& code) override {
    std::string records;
    if (!code.lines.empty()) put_record(records, RecordKind::debug_info, debug_info(code));
    put_record(records, RecordKind::code_load, code_load(code, next_index_++));
    file_.append(file_.open(), records);
  }

  bool is_outdated() override { return !file_.is_of_this_process(); }

 private:
  PerfFile file_{new_path()};
  uint64_t next_index_ = 0;
};

}  // namespace

std::unique_ptr<Listener> make_jitdump() { return std::make_unique<Jitdump>(); }

}  // namespace jitprobe::announce
