#include "jit/announce/symbol_file.h"

#include <elf.h>

#include <cstring>
#include <vector>

#include "jit/announce/bytes.h"
#include "jit/announce/dwarf.h"
#include "jit/backend/backend.h"

namespace jitprobe::announce {
namespace {

/// The file's header, the sections' contents, one table of all names, and the sections' headers.
class ElfWriter {
 public:
  static constexpr uint16_t kNames = 1;

  uint32_t add_name(const std::string& name) {
    const auto offset = static_cast<uint32_t>(names_.size());
    put_text(names_, name);
    return offset;
  }

  /// Returns its number.
  uint16_t add_section(const std::string& name, Elf64_Shdr section, const std::string& contents) {
    section.sh_name = add_name(name);
    sections_.push_back(section);
    fill(sections_.back(), contents);
    return static_cast<uint16_t>(sections_.size() - 1);
  }

  std::string finish() {
    sections_[kNames] = {.sh_name = add_name(".strtab"), .sh_type = SHT_STRTAB};
    fill(sections_[kNames], names_);
    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = backend::elf_machine(),
        .e_version = EV_CURRENT,
        .e_shoff = file_.size(),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(sections_.size()),
        .e_shstrndx = kNames};
    std::memcpy(file_.data(), &header, sizeof header);
    for (const Elf64_Shdr& section : sections_) put(file_, section);
    return std::move(file_);
  }

 private:
  void fill(Elf64_Shdr& section, const std::string& contents) {
    section.sh_offset = file_.size();
    if (section.sh_type != SHT_NOBITS) section.sh_size = contents.size();
    file_ += contents;
    file_.append(-file_.size() % alignof(Elf64_Shdr), 0);
  }

  std::string file_ = std::string(sizeof(Elf64_Ehdr), 0);
  std::string names_ = std::string(1, 0);
  std::vector<Elf64_Shdr> sections_ = std::vector<Elf64_Shdr>(kNames + 1);
};

}  // namespace

std::string make_symbol_file(const CodeDefinition& code) {
  ElfWriter elf;
  const uint16_t text = elf.add_section(".text",
                                        {.sh_type = SHT_NOBITS,
                                         .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                         .sh_addr = code.address,
                                         .sh_size = code.bytes.size()},
                                        {});
  std::string symbols;
  put(symbols, Elf64_Sym{},
      Elf64_Sym{.st_name = elf.add_name(code.name),
                .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                .st_shndx = text,
                .st_size = code.bytes.size()});
  elf.add_section(".symtab",
                  {.sh_type = SHT_SYMTAB,
                   .sh_link = ElfWriter::kNames,
                   .sh_info = 1,  // the first global symbol
                   .sh_entsize = sizeof(Elf64_Sym)},
                  symbols);
  if (!code.lines.empty()) {
    const Dwarf dwarf = describe_in_dwarf(code);
    elf.add_section(".debug_abbrev", {.sh_type = SHT_PROGBITS}, dwarf.abbreviations);
    elf.add_section(".debug_info", {.sh_type = SHT_PROGBITS}, dwarf.info);
    elf.add_section(".debug_line", {.sh_type = SHT_PROGBITS}, dwarf.lines);
  }
  return elf.finish();
}

}  // namespace jitprobe::announce
