// Probes for any assembler: describe one, get its bytes, and copy them into your code.
// With AsmJit, <jitprobe/asmjit.h> does this for you.
#pragma once

#include <jitprobe/context.h>
#include <jitprobe/exception.h>
#include <jitprobe/item.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe {

/// The numbers are stored in traces.
enum class ProbeKind : uint8_t { print, snapshot, mark, begin, end, count, callback };
enum class MarkSource : uint8_t { jit, wasm };

/// `less` to `greater_equal` are signed; `below` to `above_equal` are unsigned.
enum class Comparison : uint8_t {
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  below,
  below_equal,
  above,
  above_equal,
};

/// Compares a general register with a constant, at the register's width.
struct Condition {
  Register reg;
  Comparison comparison = Comparison::equal;
  int64_t value = 0;
};

using Callback = std::function<void(Context&)>;

struct Probe {
  ProbeKind kind = ProbeKind::snapshot;
  std::string name;
  std::vector<Item> items;
  uint32_t mark_id = 0;
  MarkSource mark_source = MarkSource::jit;
  Callback callback;
  /// Without a timestamp, a print or a snapshot is about three times faster.
  bool timed = true;
  std::optional<Condition> condition;
  /// Acts on the first of every so many hits that meet the condition, counted over all threads.
  uint32_t every = 1;
};

/// Returns the machine code of a probe site. It runs at any address in this process and its forks,
/// and is as long for one probe as for another. Throws if an item can't be captured.
JITPROBE_API std::vector<uint8_t> emit_probe(Probe probe);

/// Throws as emit_probe would for a bad description, but makes no site.
JITPROBE_API void check_probe(Probe probe);

/// The code from `offset` up to the next such offset was compiled from this line.
struct SourceLine {
  uint32_t offset = 0;
  std::string file;
  uint32_t line = 0;  ///< from 1; 0 for code that belongs to no line

  bool operator==(const SourceLine&) const = default;
};

/// Puts the name and bytes of finished code in the trace, and makes its sites faster. Call it once
/// the code is at its final address, and before it runs. It releases any code that it overlaps.
/// `lines` may come in any order; of those at one offset, the last counts.
JITPROBE_API void register_code(const void* code, size_t size, std::string_view name,
                                std::span<const SourceLine> lines = {});

/// Frees the probes and closures of registered code, which must not run again.
JITPROBE_API void release_code(const void* code);

/// Switches the sites whose name matches a shell pattern, also while other threads run them, and
/// those emitted later. Returns how many exist now.
JITPROBE_API size_t enable_probes(std::string_view pattern);
JITPROBE_API size_t disable_probes(std::string_view pattern);

}  // namespace jitprobe
