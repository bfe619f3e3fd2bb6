// The functions, source lines and unwind tables of a program or a library. Addresses are the
// file's own. It is read and never mapped, so it may shrink meanwhile.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "recorder/symbols/routine.h"
#include "runtime/descriptor.h"

namespace jitprobe::symbols {

/// How to get from a place in a function to its caller. Registers have DWARF's numbers.
struct FrameRule {
  bool is_outermost = false;
  uint16_t base = 0;                   ///< the caller's stack pointer is this register
  int32_t offset = 0;                  ///< plus this
  std::optional<int32_t> saved_frame;  ///< where the caller's frame pointer is, from there
};

class ElfFile {
 public:
  /// Takes the descriptor.
  ElfFile(int fd, std::string path, format::CodeKind kind);

  /// If not, it has no addresses.
  bool is_elf() const { return !segments_.empty(); }
  /// It starts as an ELF file does, but some of its tables are not sound.
  bool is_damaged() const { return is_damaged_; }

  std::optional<uint64_t> address_of(uint64_t file_offset) const;
  std::optional<uint64_t> offset_of(uint64_t address) const;
  /// With each of their names, demangled. The parts that a compiler splits off are left out,
  /// and so are the names whose mangled form has none of `pieces`.
  void for_each_function(std::span<const std::string> pieces,
                         const std::function<void(uint64_t address, const std::string& name,
                                                  bool is_resolver)>& visit) const;
  /// For any address_of(). Without a symbol, it is named by its file and its address.
  Routine& routine_at(uint64_t address);

  std::string bytes_at(uint64_t address, size_t size) const;
  std::vector<SourceLine> lines_of(const Routine& routine);
  std::optional<FrameRule> rule_at(uint64_t address, int frame_register);

 private:
  struct Image {
    explicit Image(int fd);
    Descriptor file;
    std::unique_ptr<Elf, int (*)(Elf*)> elf;
  };

  struct Function {
    uint64_t address;
    uint64_t size;
    const char* name;
    bool is_resolver;  ///< it only picks the function that has this name
  };

  struct Unit {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
  };

  void read_segments();
  void read_frame_index(const GElf_Phdr& header);
  void find_debug_file();
  bool read_symbols(const Image& image, uint32_t type);
  void read_units();
  const GElf_Phdr* segment_at(uint64_t address) const;

  std::string path_;
  format::CodeKind kind_;
  Image image_;
  std::optional<Image> debug_image_;
  bool is_damaged_ = false;
  bool has_our_instructions_ = false;
  std::vector<GElf_Phdr> segments_;     ///< those that are loaded
  std::vector<Function> functions_;     ///< by address
  std::vector<uint64_t> frame_starts_;  ///< of all functions that have unwind tables
  std::map<uint64_t, Routine> routines_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  std::optional<std::vector<Unit>> units_;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_{nullptr, dwarf_cfi_end};
  std::unordered_map<uint64_t, std::optional<FrameRule>> rules_;
};

}  // namespace jitprobe::symbols
