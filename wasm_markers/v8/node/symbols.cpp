#include "wasm_markers/v8/node/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace jitprobe::v8 {

Symbols::Symbols(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) {
    throw Exception("its V8 was not loaded from a file");
  }
  load_bias_ = object->l_addr;

  const char* path = *object->l_name == '\0' ? "/proc/self/exe" : object->l_name;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const auto size = static_cast<size_t>(file < 0 ? 0 : lseek(file, 0, SEEK_END));
  void* start = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  if (file >= 0) close(file);
  if (start == MAP_FAILED) {
    throw Exception(fmt::format("can't read {}: {}", path, std::generic_category().message(error)));
  }
  file_ = {static_cast<std::byte*>(start), size};
}

Symbols::~Symbols() { munmap(file_.data(), file_.size()); }

template <typename Entry>
std::span<const Entry> Symbols::table(uint64_t offset, uint64_t size) const {
  if (offset > file_.size() || size > file_.size() - offset) {
    throw Exception("the file of its V8 is cut off");
  }
  return {reinterpret_cast<const Entry*>(file_.data() + offset), size / sizeof(Entry)};
}

void* Symbols::find(std::string_view pattern) const {
  const bool any_parameters = pattern.ends_with('*');
  if (any_parameters) pattern.remove_suffix(1);
  const Elf64_Ehdr& header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
  const auto sections = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM && section.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& strings = sections[section.sh_link];
    const auto names = table<char>(strings.sh_offset, strings.sh_size);
    for (const Elf64_Sym& symbol : table<Elf64_Sym>(section.sh_offset, section.sh_size)) {
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view rest(&names[symbol.st_name], names.size() - symbol.st_name);
      if (!rest.starts_with(pattern)) continue;
      const std::string_view name = rest.substr(0, rest.find('\0'));
      // A name such as f.cold is a piece that the compiler split off.
      if (any_parameters ? name.find('.') == std::string_view::npos : name == pattern) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers.
        return reinterpret_cast<void*>(load_bias_ + symbol.st_value);
      }
    }
  }
  return nullptr;
}

}  // namespace jitprobe::v8
