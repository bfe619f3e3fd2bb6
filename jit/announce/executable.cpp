#include "jit/announce/executable.h"

#include <link.h>

#include <fstream>
#include <vector>

namespace jitprobe::announce {
namespace {

/// Zeros, for what can't be read.
template <typename T>
std::vector<T> read_array(std::ifstream& file, uint64_t offset, size_t count) {
  std::vector<T> values(count);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(count * sizeof(T)));
  return values;
}

}  // namespace

void* find_variable_of_executable(std::string_view name) {
  std::ifstream file("/proc/self/exe", std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, 1).front();
  const auto sections = read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    const Elf64_Shdr& strings = sections.at(table.sh_link);
    const auto names = read_array<char>(file, strings.sh_offset, strings.sh_size);
    for (const Elf64_Sym& symbol :
         read_array<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
          ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && &names.at(symbol.st_name) == name) {
        return reinterpret_cast<void*>(_r_debug.r_map->l_addr + symbol.st_value);
      }
    }
  }
  return nullptr;
}

}  // namespace jitprobe::announce
