// The pieces of WebAssembly's binary format: numbers, names and sections.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace jitprobe::wasm {

using Bytes = std::span<const uint8_t>;

/// Set in each byte of a LEB128 number but the last.
inline constexpr uint8_t kMoreFollows = 0x80;

/// Throws "the WHAT at offset OFFSET PROBLEM".
[[noreturn]] void refuse(std::string_view what, size_t offset, std::string_view problem);

/// Reads a part of a module from front to back. Throws, with the offset, if it is malformed.
class Reader {
 public:
  /// `offset` is where `bytes` starts in the module.
  explicit Reader(Bytes bytes, size_t offset = 0) : rest_(bytes), offset_(offset) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] size_t offset() const { return offset_; }
  [[nodiscard]] Bytes rest() const { return rest_; }

  Bytes bytes(size_t count);
  uint8_t byte() {
    const uint8_t value = peek();
    rest_ = rest_.subspan(1);
    ++offset_;
    return value;
  }
  [[nodiscard]] uint8_t peek() const {
    if (rest_.empty()) fail_at_end();
    return rest_[0];
  }
  uint32_t leb128() { return peek() < kMoreFollows ? byte() : long_leb128(); }
  /// Passes over a number of up to 64 bits, signed or not.
  void skip_leb128();
  /// The length of a list. It is safe to allocate by: each entry has at least a byte left for it.
  uint32_t count();
  /// A size, and a reader of that many bytes.
  Reader sized();
  std::string_view name();

 private:
  [[noreturn]] void fail_at_end() const;
  uint32_t long_leb128();

  Bytes rest_;
  size_t offset_;
};

void append_leb128(std::vector<uint8_t>& out, uint32_t value);

enum class SectionId : uint8_t {
  custom,
  types,
  imports,
  functions,
  tables,
  memories,
  globals,
  exports,
  start,
  elements,
  code,
  data,
  data_count,
  tags,
};

/// Where a section that is not custom must stand among the others: lower comes first.
int section_rank(SectionId id);

struct Section {
  SectionId id;
  size_t offset;          ///< of the id
  std::string_view name;  ///< of a custom section
  Reader content;         ///< what follows the name

  [[nodiscard]] size_t end() const { return content.offset() + content.rest().size(); }
};

/// Throws for what is no module, saying what it is instead, and for one that is cut off.
std::vector<Section> read_sections(Bytes module);

/// The first section with this id and name, or null.
const Section* find_section(std::span<const Section> sections, SectionId id,
                            std::string_view name = {});

/// A whole custom section, from its id on.
std::vector<uint8_t> custom_section(std::string_view name, Bytes content);

}  // namespace jitprobe::wasm
