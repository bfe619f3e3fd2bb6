// Builds marker modules.
#include <binaryen-c.h>
#include <fmt/core.h>
#include <jitprobe/wasm_markers.h>

#include <cstdlib>
#include <memory>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>

#include "printer/escape.h"
#include "wasm_markers/mark_list.h"
#include "wasm_markers/module_marks.h"
#include "wasm_markers/trace_inst.h"

namespace jitprobe {
namespace {

/// The limit that the WebAssembly JavaScript interface sets, and V8 enforces.
constexpr size_t kMaxExports = 100'000;
/// A body starts with its count of locals, which is one byte here.
constexpr uint32_t kFirstInstruction = 1;

void check_name(const Marker& marker) {
  const std::string& name = marker.name;
  if (name.size() > wasm::kMaxMarkerNameBytes) {
    throw Exception(fmt::format("the name of marker {:#x} has {} bytes; the limit is {}", marker.id,
                                name.size(), wasm::kMaxMarkerNameBytes));
  }
  if (const std::string printable = escaped(name); printable != name) {
    throw Exception(fmt::format("the marker name '{}' is not printable UTF-8", printable));
  }
  if (wasm::is_positional_name(name)) {
    throw Exception(fmt::format(
        "the marker name '{}' clashes with the exports f0, f1, ...; choose another", name));
  }
}

// Binaryen ends the process on input that it dislikes, so all of it is checked first.
void check_markers(std::span<const Marker> markers) {
  std::unordered_set<std::string_view> names;
  std::unordered_map<uint32_t, std::string_view> name_of_id;
  for (const Marker& marker : markers) {
    if (marker.name.empty()) continue;
    check_name(marker);
    if (!names.insert(marker.name).second) {
      throw Exception(
          fmt::format("two markers are named '{}'; give each its own name", marker.name));
    }
    if (const auto [first, is_new] = name_of_id.emplace(marker.id, marker.name); !is_new) {
      throw Exception(fmt::format(
          "'{}' and '{}' both have the id {:#x}, so a trace can't tell them apart; change one id",
          first->second, marker.name, marker.id));
    }
  }
  if (const size_t exports = markers.size() + names.size(); exports > kMaxExports) {
    throw Exception(fmt::format(
        "these markers need {} exports, and engines accept {}; split them over several modules",
        exports, kMaxExports));
  }
}

std::vector<uint8_t> build_functions(std::span<const Marker> markers) {
  const std::unique_ptr<std::remove_pointer_t<BinaryenModuleRef>, decltype(&BinaryenModuleDispose)>
      owner(BinaryenModuleCreate(), BinaryenModuleDispose);
  BinaryenModuleRef module = owner.get();
  for (size_t i = 0; i < markers.size(); ++i) {
    const std::string function = fmt::format("f{}", i);
    // When V8 inlines a body that is only `end` into JavaScript, it drops the mark. A nop keeps it.
    BinaryenAddFunction(module, function.c_str(), BinaryenTypeNone(), BinaryenTypeNone(), nullptr,
                        0, BinaryenNop(module));
    BinaryenAddFunctionExport(module, function.c_str(), function.c_str());
    if (!markers[i].name.empty()) {
      BinaryenAddFunctionExport(module, function.c_str(), markers[i].name.c_str());
    }
  }
  const BinaryenModuleAllocateAndWriteResult written =
      BinaryenModuleAllocateAndWrite(module, nullptr);
  const std::unique_ptr<uint8_t, decltype(&std::free)> bytes(static_cast<uint8_t*>(written.binary),
                                                             std::free);
  return {bytes.get(), bytes.get() + written.binaryBytes};
}

// Binaryen would put the section behind the code, where V8 ignores it.
void insert_marks(std::vector<uint8_t>& module, std::span<const Marker> markers) {
  std::vector<wasm::Mark> marks;
  marks.reserve(markers.size());
  for (uint32_t i = 0; i < markers.size(); ++i) {
    marks.push_back({.function = i, .offset = kFirstInstruction, .id = markers[i].id});
  }
  const auto section = wasm::custom_section(wasm::kTraceInstSection, wasm::encode_marks(marks));
  const size_t code = find_section(wasm::read_sections(module), wasm::SectionId::code)->offset;
  module.insert(module.begin() + static_cast<ptrdiff_t>(code), section.begin(), section.end());
}

}  // namespace

std::vector<uint8_t> make_marker_module(std::span<const Marker> markers) {
  check_markers(markers);
  std::vector<uint8_t> module = build_functions(markers);
  if (!markers.empty()) insert_marks(module, markers);
  return module;
}

}  // namespace jitprobe
