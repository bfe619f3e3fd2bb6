#include "wasm_markers/module_marks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>

#include "wasm_markers/trace_inst.h"

namespace jitprobe::wasm {
namespace {

constexpr uint8_t kFunctionExport = 0;
/// No locals, `nop`, `end`.
constexpr std::array<uint8_t, 3> kMarkerBody = {0x00, 0x01, 0x0b};

std::vector<Mark> read_marks(std::span<const Section> sections, const Section& code) {
  const Section* section = find_section(sections, SectionId::custom, kTraceInstSection);
  if (section == nullptr) return {};
  if (section->offset > code.offset) {
    throw Exception(
        fmt::format("its {} section, at offset {:#x}, must come before the code section",
                    kTraceInstSection, section->offset));
  }
  return decode_marks(section->content);
}

std::vector<Bytes> read_bodies(Reader code) {
  std::vector<Bytes> bodies;
  for (uint32_t count = code.leb128(); count > 0; --count) bodies.push_back(code.sized().rest());
  return bodies;
}

/// Maps each function that is a marker to its id.
std::unordered_map<uint32_t, uint32_t> find_markers(std::span<const Mark> marks, Reader code) {
  const std::vector<Bytes> bodies = read_bodies(code);
  std::unordered_map<uint32_t, uint32_t> ids;
  for (const Mark& mark : marks) {
    if (mark.function >= bodies.size()) {
      throw Exception(fmt::format(
          "it marks function {} but defines only {}; V8 does not count imported functions",
          mark.function, bodies.size()));
    }
    if (is_marker_body(bodies[mark.function])) ids.emplace(mark.function, mark.id);
  }
  return ids;
}

}  // namespace

bool is_marker_body(Bytes body) { return std::ranges::equal(body, kMarkerBody); }

bool is_positional_name(std::string_view name) {
  return name.size() > 1 && name[0] == 'f' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

std::vector<NamedMarker> read_named_markers(Bytes module) {
  const std::vector<Section> sections = read_sections(module);
  const Section* code = find_section(sections, SectionId::code);
  if (code == nullptr) return {};
  const std::vector<Mark> marks = read_marks(sections, *code);
  if (marks.empty()) return {};
  const auto ids = find_markers(marks, code->content);
  std::vector<NamedMarker> named;
  if (const Section* list = find_section(sections, SectionId::custom, kMarkListSection)) {
    for (ListedMarker& marker : decode_mark_list(list->content))
      named.push_back({std::move(marker), true});
    return named;
  }

  const Section* exports = find_section(sections, SectionId::exports);
  if (exports == nullptr || find_section(sections, SectionId::imports) != nullptr) return {};
  Reader reader = exports->content;
  for (uint32_t count = reader.leb128(); count > 0; --count) {
    const std::string_view name = reader.name();
    const uint8_t kind = reader.byte();
    const auto marker = ids.find(reader.leb128());
    if (kind == kFunctionExport && marker != ids.end() && !is_positional_name(name)) {
      named.push_back({{{marker->second, std::string(name)}}});
    }
  }
  return named;
}

}  // namespace jitprobe::wasm
