// The pieces of WebAssembly's binary format: numbers, names and sections.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace jitprobe::wasm {

using Bytes = std::span<const uint8_t>;

/// Reads a part of a module from front to back. Throws, with the offset, if it is malformed.
class Reader {
 public:
  /// `offset` is where `bytes` starts in the module.
  explicit Reader(Bytes bytes, size_t offset = 0) : rest_(bytes), offset_(offset) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] size_t offset() const { return offset_; }
  [[nodiscard]] Bytes rest() const { return rest_; }

  Bytes bytes(size_t count);
  uint8_t byte() { return bytes(1)[0]; }
  uint32_t leb128();
  /// A size, and a reader of that many bytes.
  Reader sized();
  std::string_view name();

 private:
  Bytes rest_;
  size_t offset_;
};

void append_leb128(std::vector<uint8_t>& out, uint32_t value);

enum class SectionId : uint8_t { custom = 0, imports = 2, exports = 7, code = 10 };

struct Section {
  SectionId id;
  size_t offset;          ///< of the id
  std::string_view name;  ///< of a custom section
  Reader content;         ///< what follows the name
};

std::vector<Section> read_sections(Bytes module);

/// The first section with this id and name, or null.
const Section* find_section(std::span<const Section> sections, SectionId id,
                            std::string_view name = {});

/// A whole custom section, from its id on.
std::vector<uint8_t> custom_section(std::string_view name, Bytes content);

}  // namespace jitprobe::wasm
