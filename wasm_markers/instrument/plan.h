// Where marks go, whichever form they take.
#pragma once

#include <jitprobe/wasm_markers.h>

#include <map>
#include <vector>

#include "wasm_markers/instrument/instrument.h"
#include "wasm_markers/instrument/values.h"
#include "wasm_markers/module.h"

namespace jitprobe::wasm {

enum class PointKind : uint8_t {
  entry,
  loop,  ///< or an entry that is only counted
  at,
  exit,              ///< `return`, or a tail call
  branch_exit,       ///< a branch that always leaves the function
  conditional_exit,  ///< one that may
  end,
};

/// A mark in front of an instruction.
struct Point {
  uint32_t offset;  ///< in the function's body
  uint32_t marker;  ///< in `Plan::markers`
  PointKind kind;
};

/// The instructions with which a module catches exceptions. Engines refuse a mix of both kinds.
enum class Catching : uint8_t { none, legacy, try_table };

struct Plan {
  std::vector<Marker> markers;
  std::map<uint32_t, Captured> captured;  ///< by marker, for those that have values
  /// By function, and then in the order in which they fire.
  std::vector<std::vector<Point>> points;
  Catching catching = Catching::none;
  /// In `markers`, if the marks are calls and the module catches exceptions.
  uint32_t unwind_marker = 0;
  /// A glob matched the start function, which was left out.
  bool skips_start = false;
  size_t small_functions = 0;

  const Captured& captured_by(uint32_t marker) const {
    static const Captured kNone;
    const auto found = captured.find(marker);
    return found != captured.end() ? found->second : kNone;
  }
};

Plan make_plan(const Module& module, const InstrumentOptions& options);

Instrumented write_as_calls(const Module& module, const Plan& plan, FunctionNumbering numbering);
Instrumented write_as_metadata(const Module& module, const Plan& plan, FunctionNumbering numbering);

/// The function that the section of marks calls 0.
inline uint32_t first_numbered(const Module& module, FunctionNumbering numbering) {
  return numbering == FunctionNumbering::v8 ? module.imported_functions : 0;
}

}  // namespace jitprobe::wasm
