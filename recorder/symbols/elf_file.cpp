#include "recorder/symbols/elf_file.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "recorder/perf/records.h"
#include "recorder/symbols/code_file.h"

namespace jitprobe::symbols {
namespace {

constexpr size_t kMaxFrameIndex = 64 << 20;

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      std::string_view(name).starts_with("_Z")
          ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  return text ? text.get() : name;
}

/// The first element whose key is greater, or else `none`.
uint64_t next_after(const auto& sorted, uint64_t address, auto key, uint64_t none) {
  const auto next = std::ranges::upper_bound(sorted, address, {}, key);
  return next == sorted.end() ? none : std::min<uint64_t>(std::invoke(key, *next), none);
}

}  // namespace

ElfFile::Image::Image(int fd) : file(fd), elf(nullptr, elf_end) {
  elf_version(EV_CURRENT);
  elf.reset(elf_begin(fd, ELF_C_READ, nullptr));
}

ElfFile::ElfFile(int fd, std::string path, format::CodeKind kind)
    : path_(std::move(path)), kind_(kind), image_(fd) {
  read_segments();
  is_damaged_ = !is_elf() && read_at(fd, 0, SELFMAG) == ELFMAG;
  if (!is_elf()) return;
  find_debug_file();
  if (!read_symbols(image_, SHT_SYMTAB) &&
      !(debug_image_ && read_symbols(*debug_image_, SHT_SYMTAB))) {
    read_symbols(image_, SHT_DYNSYM);
  }
  // Of several names for one address, the last is taken: the one that a program would call.
  std::ranges::sort(functions_, [](const Function& a, const Function& b) {
    if (a.address != b.address) return a.address < b.address;
    return std::pair(a.size, std::strlen(b.name)) < std::pair(b.size, std::strlen(a.name));
  });
  if (has_our_instructions_) frames_.reset(dwarf_getcfi_elf(image_.elf.get()));
}

void ElfFile::read_segments() {
  Elf* elf = image_.elf.get();
  size_t count = 0;
  if (elf_kind(elf) != ELF_K_ELF || elf_getphdrnum(elf, &count) != 0) return;
  has_our_instructions_ = gelf_getclass(elf) == ELFCLASS64;
  for (int i = 0; i < static_cast<int>(std::min<size_t>(count, UINT16_MAX)); ++i) {
    GElf_Phdr header{};
    if (gelf_getphdr(elf, i, &header) == nullptr) break;
    if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0 &&
        header.p_vaddr + header.p_filesz > header.p_vaddr) {
      segments_.push_back(header);
    }
    if (header.p_type == PT_GNU_EH_FRAME && frame_starts_.empty()) read_frame_index(header);
  }
}

// .eh_frame_hdr, in the one encoding that linkers write. It tells apart the functions of a file
// that was stripped.
void ElfFile::read_frame_index(const GElf_Phdr& header) {
  struct Start {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
  };
  const std::string bytes = read_at(image_.file.get(), header.p_offset,
                                    std::min<uint64_t>(header.p_filesz, kMaxFrameIndex));
  perf::Fields fields(std::as_bytes(std::span(bytes)));
  const auto start = fields.take<Start>();
  if (start.version != 1 || start.count_encoding != DW_EH_PE_udata4 ||
      start.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    return;
  }
  while (frame_starts_.size() < start.count && !fields.rest().empty()) {
    frame_starts_.push_back(header.p_vaddr + fields.take<std::array<int32_t, 2>>()[0]);
  }
  if (!std::ranges::is_sorted(frame_starts_)) frame_starts_.clear();
}

void ElfFile::find_debug_file() {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(image_.elf.get(), &id);
  if (size < 2 || size > 64) return;
  const std::span bytes(static_cast<const uint8_t*>(id), size);
  const std::string path = fmt::format("/usr/lib/debug/.build-id/{:02x}/{:02x}.debug", bytes[0],
                                       fmt::join(bytes.subspan(1), ""));
  if (const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC); fd >= 0) debug_image_.emplace(fd);
}

bool ElfFile::read_symbols(const Image& image, uint32_t type) {
  Elf* elf = image.elf.get();
  GElf_Ehdr file_header{};
  if (gelf_getehdr(elf, &file_header) == nullptr) return false;
  is_damaged_ |= file_header.e_shoff != 0 && elf_nextscn(elf, nullptr) == nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != type) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    is_damaged_ |= data == nullptr;
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const int kind = GELF_ST_TYPE(symbol.st_info);
      if ((kind != STT_FUNC && kind != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) continue;
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      is_damaged_ |= name == nullptr;
      if (name != nullptr && is_possible_range(symbol.st_value, symbol.st_size)) {
        functions_.push_back({symbol.st_value, symbol.st_size, name, kind == STT_GNU_IFUNC});
      }
    }
    break;
  }
  return !functions_.empty();
}

std::optional<uint64_t> ElfFile::address_of(uint64_t file_offset) const {
  for (const GElf_Phdr& segment : segments_) {
    const uint64_t within = file_offset - segment.p_offset;
    if (within < segment.p_filesz) return segment.p_vaddr + within;
  }
  return std::nullopt;
}

std::optional<uint64_t> ElfFile::offset_of(uint64_t address) const {
  const GElf_Phdr* segment = segment_at(address);
  if (segment == nullptr) return std::nullopt;
  return segment->p_offset + (address - segment->p_vaddr);
}

void ElfFile::for_each_function(std::span<const std::string> pieces,
                                const std::function<void(uint64_t address, const std::string& name,
                                                         bool is_resolver)>& visit) const {
  for (const Function& function : functions_) {
    const auto has = [&](const std::string& piece) {
      return std::strstr(function.name, piece.c_str()) != nullptr;
    };
    if (std::ranges::any_of(pieces, has) && !has(".cold") &&
        segment_at(function.address) != nullptr) {
      visit(function.address, demangled(function.name), function.is_resolver);
    }
  }
}

const GElf_Phdr* ElfFile::segment_at(uint64_t address) const {
  const auto segment = std::ranges::find_if(
      segments_, [&](const GElf_Phdr& each) { return address - each.p_vaddr < each.p_filesz; });
  return segment == segments_.end() ? nullptr : &*segment;
}

Routine& ElfFile::routine_at(uint64_t address) {
  const GElf_Phdr& segment = *segment_at(address);
  uint64_t start = std::max(segment.p_vaddr, address / kMaxRoutineSize * kMaxRoutineSize);
  uint64_t end =
      next_after(functions_, address, &Function::address, segment.p_vaddr + segment.p_filesz);
  end = next_after(frame_starts_, address, std::identity(), end);
  if (const auto next = std::ranges::upper_bound(frame_starts_, address);
      next != frame_starts_.begin()) {
    start = std::max(start, next[-1]);
  }
  const char* name = nullptr;
  if (const auto next = std::ranges::upper_bound(functions_, address, {}, &Function::address);
      next != functions_.begin()) {
    const Function& before = next[-1];
    const uint64_t its_end = before.address + before.size;
    if (address < its_end) end = its_end;
    // Written in assembly, it may have no size.
    const bool holds_it = address < its_end || (before.size == 0 && before.address >= start);
    if (holds_it) name = before.name;
    start = holds_it ? before.address : std::max(start, its_end);
  }
  const auto [entry, is_new] = routines_.try_emplace(start);
  if (is_new) {
    const std::string_view file = std::string_view(path_).substr(path_.rfind('/') + 1);
    entry->second = {
        .symbol = {.kind = kind_,
                   .address = start,
                   .name = name != nullptr ? demangled(name) : fmt::format("{}+{:#x}", file, start),
                   .module = path_},
        .size = static_cast<uint32_t>(std::min(end - start, kMaxRoutineSize)),
        .elf = this};
  }
  return entry->second;
}

std::string ElfFile::bytes_at(uint64_t address, size_t size) const {
  const GElf_Phdr* segment = segment_at(address);
  if (segment == nullptr || !has_our_instructions_) return {};
  return read_at(image_.file.get(), segment->p_offset + (address - segment->p_vaddr), size);
}

// Not by dwarf_addrdie, which needs a table that clang leaves out.
void ElfFile::read_units() {
  units_.emplace();
  dwarf_.reset(dwarf_begin_elf(image_.elf.get(), DWARF_C_READ, nullptr));
  if (!dwarf_ && debug_image_) {
    dwarf_.reset(dwarf_begin_elf(debug_image_->elf.get(), DWARF_C_READ, nullptr));
  }
  Dwarf_Die die{};
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0;
         die.addr != nullptr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
      if (start != 0 && start < end) units_->push_back({start, end, die});
    }
  }
  std::ranges::sort(*units_, {}, &Unit::start);
}

std::vector<SourceLine> ElfFile::lines_of(const Routine& routine) {
  if (!units_) read_units();
  const uint64_t start = routine.symbol.address;
  const auto next = std::ranges::upper_bound(*units_, start, {}, &Unit::start);
  Dwarf_Lines* table = nullptr;
  size_t count = 0;
  if (next == units_->begin() || start >= next[-1].end ||
      dwarf_getsrclines(&next[-1].die, &table, &count) != 0) {
    return {};
  }
  std::vector<SourceLine> lines;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(table, i);
    Dwarf_Addr address = 0;
    dwarf_lineaddr(row, &address);
    if (address - start >= routine.size) continue;
    int number = 0;
    bool is_end = false;
    dwarf_lineno(row, &number);
    dwarf_lineendsequence(row, &is_end);
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    if (file == nullptr || is_end) continue;
    SourceLine line = {static_cast<uint32_t>(address - start), file, static_cast<uint32_t>(number)};
    if (!lines.empty() && lines.back().offset == line.offset) lines.pop_back();
    if (lines.empty() || lines.back().line != line.line || lines.back().file != line.file) {
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

std::optional<FrameRule> ElfFile::rule_at(uint64_t address, int frame_register) {
  const auto [entry, is_new] = rules_.try_emplace(address);
  Dwarf_Frame* found = nullptr;
  if (!is_new || dwarf_cfi_addrframe(frames_.get(), address, &found) != 0) return entry->second;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  const int return_register = dwarf_frame_info(found, nullptr, nullptr, nullptr);
  if (dwarf_frame_register(found, return_register, room.data(), &steps, &count) == 0 &&
      count == 0 && steps != nullptr) {
    return entry->second = FrameRule{.is_outermost = true};
  }
  if (dwarf_frame_cfa(found, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_bregx) {
    return std::nullopt;
  }
  FrameRule rule = {.base = static_cast<uint16_t>(steps->number),
                    .offset = static_cast<int32_t>(steps->number2)};
  if (dwarf_frame_register(found, frame_register, room.data(), &steps, &count) == 0 && count == 2 &&
      steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst) {
    rule.saved_frame = static_cast<int32_t>(steps[1].number);
  }
  return entry->second = rule;
}

}  // namespace jitprobe::symbols
