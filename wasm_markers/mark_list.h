// The custom section that lists the marks which `jitprobe wasm instrument` put in a module.
//
//   section  | count | mark ... | values of each mark, if any has some |
//   mark     | id | size of the name | name |          numbers are unsigned LEB128
//   values   | count | value ... |
//   value    | ValueType | 1 if it is in memory | size of the name | name |
//
// With `--as calls`, mark i is a call of slot i in the table that is exported under the section's
// name. js/src/connect.ts fills it. The call has an argument for each value. One in memory has
// two of type i64 before it: its address, and how many of its bytes could be read.
#pragma once

#include <fmt/core.h>
#include <jitprobe/item.h>
#include <jitprobe/wasm_markers.h>

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

inline constexpr std::string_view kMarkListSection = "jitprobe.marks";
/// An exported global: how many marks were hit before the table was filled.
inline constexpr std::string_view kMissedMarksExport = "jitprobe.missed";
/// Once it is this, nobody seems to record, and the marks make no more calls until it is reset.
inline constexpr uint32_t kMostMissedMarks = 1 << 16;

inline constexpr size_t kMaxMarkerNameBytes = 1'000;

inline constexpr size_t kMaxMarkValues = 200;

struct MarkValue {
  std::string name;
  ValueType type = ValueType::i32;
  bool is_in_memory = false;

  bool operator==(const MarkValue&) const = default;
};

/// V8's baseline compiler takes arguments out of their registers to make room for those that come
/// on the stack. So where one kind has more than registers, as many zeros go first: all then stay
/// put.
struct Padding {
  static constexpr uint32_t kIntegerRegisters = 5;
  static constexpr uint32_t kFloatRegisters = 6;

  explicit Padding(std::span<const MarkValue> values) {
    for (const MarkValue& value : values) {
      ++(value.type >= ValueType::f32 ? floats : integers);
      if (value.is_in_memory) integers += 2;
    }
    integers = integers > kIntegerRegisters ? kIntegerRegisters : 0;
    floats = floats > kFloatRegisters ? kFloatRegisters : 0;
  }

  uint32_t integers = 0;  ///< of type i32, which come first
  uint32_t floats = 0;    ///< of type f32
};

struct ListedMarker : Marker {
  std::vector<MarkValue> values;
};

/// By the place in the list.
using ValuesOf = std::function<std::span<const MarkValue>(uint32_t)>;

inline std::vector<uint8_t> encode_mark_list(std::span<const Marker> markers,
                                             const ValuesOf& values_of = {}) {
  std::vector<uint8_t> content;
  const auto append_text = [&](const std::string& text) {
    append_leb128(content, static_cast<uint32_t>(text.size()));
    content.insert(content.end(), text.begin(), text.end());
  };
  append_leb128(content, static_cast<uint32_t>(markers.size()));
  for (const Marker& marker : markers) {
    append_leb128(content, marker.id);
    append_text(marker.name);
  }
  for (uint32_t i = 0; values_of && i < markers.size(); ++i) {
    append_leb128(content, static_cast<uint32_t>(values_of(i).size()));
    for (const MarkValue& value : values_of(i)) {
      append_leb128(content, static_cast<uint32_t>(value.type));
      append_leb128(content, value.is_in_memory ? 1 : 0);
      append_text(value.name);
    }
  }
  return content;
}

inline std::vector<ListedMarker> decode_mark_list(Reader content) {
  const auto read_name = [&](size_t offset) {
    const std::string_view name = content.name();
    if (name.size() > kMaxMarkerNameBytes) {
      refuse("mark", offset,
             fmt::format("has a name past the limit of {} bytes", kMaxMarkerNameBytes));
    }
    return std::string(name);
  };
  std::vector<ListedMarker> markers;
  for (uint32_t count = content.leb128(); count > 0; --count) {
    const size_t offset = content.offset();
    markers.push_back({{content.leb128(), read_name(offset)}});
  }
  if (content.at_end()) return markers;
  for (ListedMarker& marker : markers) {
    for (uint32_t count = content.leb128(); count > 0; --count) {
      const size_t offset = content.offset();
      const auto type = static_cast<ValueType>(content.byte());
      if (type > ValueType::f64 || count > kMaxMarkValues) refuse("value", offset, "is malformed");
      const bool is_in_memory = content.byte() != 0;
      marker.values.push_back({read_name(offset), type, is_in_memory});
    }
  }
  return markers;
}

}  // namespace jitprobe::wasm
