#include "tests/fuzz/symbols_check.h"
#include "tests/support/libelf_leak.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "recorder/symbols/code_file.h"
#include "recorder/symbols/elf_file.h"
#include "recorder/symbols/extent.h"
#include "tests/support/jitdump.h"
#include "trace/model/samples.h"

namespace jitprobe::fuzz {
namespace {

using namespace symbols;

void append(int fd, std::string_view bytes) {
  require(write(fd, bytes.data(), bytes.size()) == std::ssize(bytes), "the file is written");
}

/// The file grows between two looks.
template <typename File>
bool check_code_file(std::string_view input) {
  const auto file = std::make_shared<File>(memfd_create("code", MFD_CLOEXEC));
  CodeNews news;
  for (const std::string_view part :
       {input.substr(0, input.size() / 2), input.substr(input.size() / 2)}) {
    append(file->fd(), part);
    file->read(0, news);
  }
  for (const Announcement& each : news.announcements) {
    const Routine& routine = each.routine;
    require(routine.size > 0 && routine.symbol.address + routine.size > routine.symbol.address,
            "code has a range");
    trace::symbol_named(routine.symbol.name, routine.symbol.kind);
    if (!routine.dump) continue;
    require(routine.bytes_at + routine.size <= input.size(), "its bytes are in the file");
    for (const SourceLine& line : routine.dump->lines_of(routine)) {
      require(line.offset < routine.size, "its lines are within it");
    }
  }
  return !news.announcements.empty();
}

}  // namespace

bool check_perf_map(std::string_view input, Uses /*uses*/) {
  return check_code_file<PerfMap>(input);
}
bool check_jitdump(std::string_view input, Uses /*uses*/) {
  return check_code_file<Jitdump>(input);
}

bool check_elf_file(std::string_view input, Uses /*uses*/) {
  static Disassembler x86(format::Architecture::x86_64);
  const int fd = memfd_create("elf", MFD_CLOEXEC);
  append(fd, input);
  const test::LibelfMayLeak overlooked;
  ElfFile file(fd, "file", format::CodeKind::engine);
  for (uint64_t offset = 0; offset < input.size(); offset += 509) {
    const std::optional<uint64_t> address = file.address_of(offset);
    if (!address) continue;
    const Routine& routine = file.routine_at(*address);
    require(routine.symbol.address <= *address, "a function starts before a place in it");
    file.lines_of(routine);
    file.rule_at(*address, 6);
    const std::string bytes = file.bytes_at(*address, 64);
    if (bytes.empty()) continue;
    const Extent extent = extent_around(x86, bytes, *address, bytes.size() / 2);
    require(extent.start <= bytes.size() / 2 && bytes.size() / 2 < extent.end &&
                extent.end <= bytes.size(),
            "an extent holds its place");
  }
  return file.is_elf();
}

Seeds perf_map_seeds() {
  return {"10 20 JS:*f a.js:1:2\n0x30 0x4 JS:g-1-liftoff\r\n40 1 $a:b/1\n"};
}

Seeds jitdump_seeds() {
  using namespace test::jitdump;
  return {header() + lines(0x10) + load(5, 0x10, "f", "ab") + move(6, 0x10, 0x20, 2)};
}

/// The smallest real one that every machine has.
Seeds elf_seeds() {
  const auto* vdso = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (vdso == nullptr) return {};
  return {
      {reinterpret_cast<const char*>(vdso), vdso->e_shoff + (vdso->e_shnum * vdso->e_shentsize)}};
}

}  // namespace jitprobe::fuzz
