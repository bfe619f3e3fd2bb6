#include "wasm_markers/binary.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>

namespace jitprobe::wasm {
namespace {

constexpr std::array<uint8_t, 8> kPreamble = {0, 'a', 's', 'm', 1, 0, 0, 0};
constexpr uint8_t kDigitMask = 0x7f;
constexpr int kDigitBits = 7;
constexpr int kLongestNumber = 10;
constexpr size_t kMaxModuleSize = size_t{1} << 30;  // the limit of every JavaScript engine
constexpr size_t kMaxSections = 100'000;

bool is_text_format(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return true;  // UTF-16
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  return start.starts_with('(') || start.starts_with(";;");
}

std::string_view why_no_module(Bytes file) {
  using namespace std::string_view_literals;
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.empty()) return "the file is empty: it ends at offset 0x0";
  if (text.starts_with("\x1f\x8b")) {
    return "this is compressed with gzip, by its bytes at offset 0x0; unpack it with gunzip";
  }
  if (is_text_format(text)) {
    return "this is WebAssembly text (.wat), with no \\0asm at offset 0x0; "
           "assemble it with wat2wasm";
  }
  if (!text.starts_with("\0asm"sv)) {
    return "this is not a WebAssembly module: it does not start with \\0asm at offset 0x0";
  }
  if (text.substr(6).starts_with("\1\0"sv)) {
    return "this is a WebAssembly component, by its layer at offset 0x6; "
           "take its core modules out with `wasm-tools component unbundle`";
  }
  return "the WebAssembly version at offset 0x4 is not 1";
}

void read_preamble(Reader& reader) {
  const Bytes file = reader.rest();
  const Bytes start = file.first(std::min(file.size(), kPreamble.size()));
  const bool is_cut_off = start.size() < kPreamble.size() && !start.empty() && start[0] == 0;
  if (!is_cut_off && !std::ranges::equal(start, kPreamble)) {
    throw Exception(std::string(why_no_module(file)));
  }
  if (file.size() > kMaxModuleSize) throw Exception("the module is larger than the limit of 1 GiB");
  reader.bytes(kPreamble.size());
}

Section read_section(Reader& reader) {
  const size_t offset = reader.offset();
  const auto id = static_cast<SectionId>(reader.byte());
  if (id > SectionId::tags) {
    refuse("section", offset, fmt::format("has the unknown id {}", static_cast<int>(id)));
  }
  Reader ahead = reader;
  if (const size_t size = ahead.leb128(); size > ahead.rest().size()) {
    throw Exception(fmt::format(
        "the module is cut off: the section at offset {:#x} has only {} of its {} bytes", offset,
        ahead.rest().size(), size));
  }
  Reader content = reader.sized();
  const std::string_view name = id == SectionId::custom ? content.name() : std::string_view();
  return {id, offset, name, content};
}

}  // namespace

void refuse(std::string_view what, size_t offset, std::string_view problem) {
  throw Exception(fmt::format("the {} at offset {:#x} {}", what, offset, problem));
}

void Reader::fail_at_end() const {
  throw Exception(fmt::format("the module is cut off or malformed at offset {:#x}", offset_));
}

Bytes Reader::bytes(size_t count) {
  if (count > rest_.size()) fail_at_end();
  const Bytes taken = rest_.first(count);
  rest_ = rest_.subspan(count);
  offset_ += count;
  return taken;
}

uint32_t Reader::long_leb128() {
  const size_t start = offset_;
  uint64_t value = 0;
  for (int shift = 0; shift < 32; shift += kDigitBits) {
    const uint8_t digit = byte();
    value |= static_cast<uint64_t>(digit & kDigitMask) << shift;
    if ((digit & kMoreFollows) == 0 && value <= UINT32_MAX) return static_cast<uint32_t>(value);
    if ((digit & kMoreFollows) == 0) break;
  }
  refuse("number", start, "has more than 32 bits");
}

void Reader::skip_leb128() {
  for (int i = 0; i < kLongestNumber; ++i) {
    if (byte() < kMoreFollows) return;
  }
  refuse("number", offset_ - kLongestNumber, "has more than 64 bits");
}

uint32_t Reader::count() {
  const size_t start = offset_;
  const uint32_t count = leb128();
  if (count > rest_.size()) {
    refuse("list", start,
           fmt::format("claims {} entries, but {} bytes follow", count, rest_.size()));
  }
  return count;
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

int section_rank(SectionId id) {
  using enum SectionId;
  constexpr std::array kOrder = {types,   imports, functions, tables,     memories, tags, globals,
                                 exports, start,   elements,  data_count, code,     data};
  return static_cast<int>(std::ranges::find(kOrder, id) - kOrder.begin());
}

std::vector<Section> read_sections(Bytes module) {
  Reader reader(module);
  read_preamble(reader);
  std::vector<Section> sections;
  while (!reader.at_end()) {
    if (sections.size() == kMaxSections) {
      refuse("section", reader.offset(),
             fmt::format("is past the limit of {} sections", kMaxSections));
    }
    sections.push_back(read_section(reader));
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
