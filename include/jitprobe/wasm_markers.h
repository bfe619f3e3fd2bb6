// Marker modules: WebAssembly modules that export empty functions, each with one trace mark.
// Link jitprobe::wasm.
//
//   std::vector<Marker> markers = {{0x1001}, {7, "START_PARSE"}, parse_marker("STOP_PARSE=8")};
//   std::vector<uint8_t> module = make_marker_module(markers);
#pragma once

#include <jitprobe/exception.h>
#include <jitprobe/export.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe {

struct Marker {
  uint32_t id = 0;
  /// Optional. It is exported too, and names the id in traces.
  std::string name;
};

/// Reads `ID` or `NAME=ID`, where ID is decimal, or hexadecimal after 0x. Throws if it is neither.
JITPROBE_API Marker parse_marker(std::string_view text);

/// Returns a module that exports markers[i] as `f<i>`, and under its name if it has one.
/// Throws if two markers have the same name, an id has two names, a name looks like `f<i>` or is
/// not printable UTF-8, or there are more exports than the 100,000 that engines accept.
JITPROBE_API std::vector<uint8_t> make_marker_module(std::span<const Marker> markers);

}  // namespace jitprobe
