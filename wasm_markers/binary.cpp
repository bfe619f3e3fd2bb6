#include "wasm_markers/binary.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>

namespace jitprobe::wasm {
namespace {

constexpr std::array<uint8_t, 8> kPreamble = {0, 'a', 's', 'm', 1, 0, 0, 0};
constexpr uint8_t kMoreFollows = 0x80;
constexpr uint8_t kDigitMask = 0x7f;
constexpr int kDigitBits = 7;

}  // namespace

Bytes Reader::bytes(size_t count) {
  if (count > rest_.size()) {
    throw Exception(fmt::format("the module is cut off or malformed at offset {:#x}", offset_));
  }
  const Bytes taken = rest_.first(count);
  rest_ = rest_.subspan(count);
  offset_ += count;
  return taken;
}

uint32_t Reader::leb128() {
  const size_t start = offset_;
  uint64_t value = 0;
  for (int shift = 0; shift < 32; shift += kDigitBits) {
    const uint8_t digit = byte();
    value |= static_cast<uint64_t>(digit & kDigitMask) << shift;
    if ((digit & kMoreFollows) == 0 && value <= UINT32_MAX) return static_cast<uint32_t>(value);
    if ((digit & kMoreFollows) == 0) break;
  }
  throw Exception(fmt::format("the number at offset {:#x} has more than 32 bits", start));
}

Reader Reader::sized() {
  const uint32_t size = leb128();
  const size_t start = offset_;
  return Reader(bytes(size), start);
}

std::string_view Reader::name() {
  const Bytes text = sized().rest();
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

void append_leb128(std::vector<uint8_t>& out, uint32_t value) {
  for (; value > kDigitMask; value >>= kDigitBits) {
    out.push_back(static_cast<uint8_t>(value | kMoreFollows));
  }
  out.push_back(static_cast<uint8_t>(value));
}

std::vector<Section> read_sections(Bytes module) {
  Reader reader(module);
  if (!std::ranges::equal(reader.bytes(kPreamble.size()), kPreamble)) {
    throw Exception("this is not a WebAssembly module: it does not start with \\0asm, version 1");
  }
  std::vector<Section> sections;
  while (!reader.at_end()) {
    const size_t offset = reader.offset();
    const auto id = static_cast<SectionId>(reader.byte());
    Reader content = reader.sized();
    const std::string_view name = id == SectionId::custom ? content.name() : std::string_view();
    sections.push_back({id, offset, name, content});
  }
  return sections;
}

const Section* find_section(std::span<const Section> sections, SectionId id,
                            std::string_view name) {
  const auto found = std::ranges::find_if(
      sections, [&](const Section& section) { return section.id == id && section.name == name; });
  return found == sections.end() ? nullptr : &*found;
}

std::vector<uint8_t> custom_section(std::string_view name, Bytes content) {
  std::vector<uint8_t> named;
  append_leb128(named, static_cast<uint32_t>(name.size()));
  named.insert(named.end(), name.begin(), name.end());
  named.insert(named.end(), content.begin(), content.end());

  std::vector<uint8_t> section = {static_cast<uint8_t>(SectionId::custom)};
  append_leb128(section, static_cast<uint32_t>(named.size()));
  section.insert(section.end(), named.begin(), named.end());
  return section;
}

}  // namespace jitprobe::wasm
