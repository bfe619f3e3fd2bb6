// The custom section that lists the marks which `jitprobe wasm instrument` put in a module.
//
//   section  | count | mark ... |
//   mark     | id | size of the name | name |          numbers are unsigned LEB128
//
// With `--as calls`, mark i is a call of slot i in the table that is exported under the section's
// name. js/src/connect.ts fills it.
#pragma once

#include <fmt/core.h>
#include <jitprobe/wasm_markers.h>

#include <span>
#include <string_view>
#include <vector>

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

inline constexpr std::string_view kMarkListSection = "jitprobe.marks";
/// An exported global: how many marks were hit before the table was filled.
inline constexpr std::string_view kMissedMarksExport = "jitprobe.missed";

inline constexpr size_t kMaxMarkerNameBytes = 1'000;

inline std::vector<uint8_t> encode_mark_list(std::span<const Marker> markers) {
  std::vector<uint8_t> content;
  append_leb128(content, static_cast<uint32_t>(markers.size()));
  for (const Marker& marker : markers) {
    append_leb128(content, marker.id);
    append_leb128(content, static_cast<uint32_t>(marker.name.size()));
    content.insert(content.end(), marker.name.begin(), marker.name.end());
  }
  return content;
}

inline std::vector<Marker> decode_mark_list(Reader content) {
  std::vector<Marker> markers;
  for (uint32_t count = content.leb128(); count > 0; --count) {
    const size_t offset = content.offset();
    markers.push_back({content.leb128(), std::string(content.name())});
    if (markers.back().name.size() > kMaxMarkerNameBytes) {
      refuse("mark", offset,
             fmt::format("has a name past the limit of {} bytes", kMaxMarkerNameBytes));
    }
  }
  return markers;
}

}  // namespace jitprobe::wasm
