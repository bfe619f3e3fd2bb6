#include "jit/guard/imports.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "jit/memory/code_access.h"

namespace jitprobe {
namespace {

struct Search {
  std::span<const Redirection> redirections;
  std::optional<CodeAccess> access;
};

void redirect_in(const dl_phdr_info& object, const Elf64_Dyn* dynamic, Search& search) {
  std::array<uint64_t, DT_NUM> entries{};
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag < DT_NUM) entries[dynamic->d_tag] = dynamic->d_un.d_val;
  }
  // The loader has made these absolute, unless the dynamic section is read-only.
  const auto address = [&](int tag) {
    return entries[tag] < object.dlpi_addr ? entries[tag] + object.dlpi_addr : entries[tag];
  };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));

  for (const auto& [table, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    for (const Elf64_Rela& relocation :
         std::span(reinterpret_cast<const Elf64_Rela*>(address(table)),
                   entries[size] / sizeof(Elf64_Rela))) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_name == 0 || symbol.st_shndx != SHN_UNDEF || relocation.r_addend != 0) continue;
      const auto match =
          std::ranges::find(search.redirections, names + symbol.st_name, &Redirection::symbol);
      if (match == search.redirections.end()) continue;
      search.access->write_back(object.dlpi_addr + relocation.r_offset,
                                {reinterpret_cast<const uint8_t*>(&match->target), sizeof(void*)});
    }
  }
}

int visit(dl_phdr_info* object, size_t /*size*/, void* data) {
  static unsigned long long objects_seen = 0;
  auto& search = *static_cast<Search*>(data);
  if (!search.access) {
    if (objects_seen == object->dlpi_adds) return 1;
    objects_seen = object->dlpi_adds;
    search.access.emplace();
  }
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const auto* dynamic = reinterpret_cast<const Elf64_Dyn*>(object->dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_DYNAMIC && dynamic != _DYNAMIC) redirect_in(*object, dynamic, search);
  }
  return 0;
}

}  // namespace

void redirect_imports(std::span<const Redirection> redirections) {
  Search search{.redirections = redirections};
  dl_iterate_phdr(visit, &search);
}

}  // namespace jitprobe
