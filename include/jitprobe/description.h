// A whole probe, described without any assembler's types.
#pragma once

#include <jitprobe/context.h>
#include <jitprobe/item.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace jitprobe {

/// The numbers are stored in traces.
enum class ProbeKind : uint8_t { print, snapshot, mark, begin, end, count, callback };
enum class MarkSource : uint8_t { jit, wasm };

/// What a hit means for slices, beyond its kind. The numbers are stored in traces.
enum class SiteRole : uint8_t {
  unstated,   ///< as in a trace of version 1, whose names tell
  plain,      ///< nothing more
  innermost,  ///< an end that closes the innermost slice, whatever its name
  // The rest are for the marks of instrumented code.
  enter,
  exit,
  unwind,        ///< an exception leaves the innermost function
  host_call,     ///< JavaScript, itself called by WebAssembly, calls it again
  host_return,   ///< and that call returns
  host_throw,    ///< any call from JavaScript ends in a trap or an exception
  landing,       ///< the function with this frame goes on after an exception or a longjmp
  loss,          ///< marks were not recorded
  key_digit,     ///< the id's low 4 bits are the next of a key, for the mark that follows
  stack_switch,  ///< for each key, the open slices change places with those kept under it
};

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

/// Compares a general register with a constant, at the register's width. If the register is the
/// flags and there is no mask, it holds where a conditional branch on `comparison` would be taken.
struct Condition {  // NOLINT(misc-no-recursion)
  static constexpr uint64_t kAllBits = UINT64_MAX;

  Register reg;
  Comparison comparison = Comparison::equal;
  int64_t value = 0;
  /// Only these bits of what is compared count.
  uint64_t mask = kAllBits;
  /// A general register, in place of `value`.
  std::optional<Register> other;
  /// An integer of `type` in memory, in place of `reg`. Where it is unreadable, nothing holds.
  std::optional<Address> address;
  ValueType type = ValueType::u64;
  /// These must hold too.
  std::vector<Condition> also;
};

inline Condition operator&&(Condition first, Condition second) {
  first.also.push_back(std::move(second));
  return first;
}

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
  /// Kept with the site, and free at a hit.
  std::optional<uint64_t> tag;
  /// Registers, or the flags, that are dead at the site.
  std::vector<Register> clobbers;
  SiteRole role = SiteRole::plain;
};

/// The code from `offset` up to the next such offset was compiled from this line.
struct SourceLine {
  uint32_t offset = 0;
  std::string file;
  uint32_t line = 0;  ///< from 1; 0 for code that belongs to no line

  bool operator==(const SourceLine&) const = default;
};

}  // namespace jitprobe
