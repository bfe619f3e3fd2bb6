// What a sampling profiler saw: stacks of places in named code.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/format.h"
#include "trace/model/tasks.h"

namespace jitprobe::trace {

struct Code;
using format::CodeKind;

/// One piece of code that is on some sample's stack.
struct Symbol {
  uint32_t index = 0;
  CodeKind kind = CodeKind::unknown;
  std::string function;   ///< the same for all its tiers and compilations
  std::string_view tier;  ///< a literal; empty if the engine does not tell
  std::string module;     ///< the path of its file, if it is native
  uint64_t address = 0;   ///< in that file, or else in its process
  /// With its bytes. It is set before the first sample that is in it, if they could be copied.
  const Code* code = nullptr;
};

/// Takes apart a name as an engine announces it, such as V8's "JS:*parse a.js:1:5".
Symbol symbol_named(std::string_view name, CodeKind kind);

/// "parse a.js:1:5 [optimized]"
std::string name_with_tier(const Symbol& symbol);
/// For tools that put each frame in a file: its own, or else such as "[generated]".
std::string module_of(const Symbol& symbol);
std::string_view name_of(CodeKind kind);

struct Frame {
  const Symbol* symbol = nullptr;
  uint32_t offset = 0;  ///< of the next instruction to run; in a caller, of the call's last byte
};

struct Sample {
  int64_t time = 0;
  const Thread* thread = nullptr;
  std::optional<uint32_t> cpu;
  int64_t period = 0;  ///< the time that it stands for: from 1 ns to kMaxSamplePeriod
  CodeKind kind = CodeKind::unknown;  ///< its symbol's, unless it is in a probe's site
  std::span<const Frame> stack;       ///< the innermost first; never empty
  bool is_cut = false;                ///< it was too deep, and lacks its outermost frames
  /// In the order of general_registers(); none in another tool's profile.
  std::span<const uint64_t> registers;
};

/// So that no sum of them overflows.
inline constexpr int64_t kMaxSamplePeriod = 10'000'000'000;

}  // namespace jitprobe::trace
