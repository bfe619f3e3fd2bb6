// Probes for any assembler: describe one, get its bytes, and copy them into your code.
// With AsmJit, <jitprobe/asmjit.h> does this for you.
#pragma once

#include <jitprobe/description.h>
#include <jitprobe/detail/probe_writer.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe {

/// Returns the machine code of a probe site. It runs at any address in this process and its forks.
/// Throws if an item can't be captured.
inline std::vector<uint8_t> emit_probe(Probe probe) {
  detail::ProbeWriter writer(std::move(probe));
  const std::span<const uint8_t> site = writer.emit();
  return {site.begin(), site.end()};
}

/// Throws as emit_probe would for a bad description, but makes no site.
inline void check_probe(Probe probe) {
  detail::succeed(jitprobe_check(detail::ProbeWriter(std::move(probe)).get()));
}

/// Puts the name and bytes of finished code in the trace, and makes it the owner of its sites. Call
/// it once the code is in place, and before it runs. It releases any code that it overlaps, and
/// throws if one of its sites has been released. `lines` may come in any order; of those at one
/// offset, the last counts. `counters` are for a compiler that makes its own counts.
inline void register_code(const void* code, size_t size, std::string_view name,
                          std::span<const SourceLine> lines = {},
                          std::span<const jitprobe_counter_site> counters = {}) {
  std::vector<jitprobe_source_line> plain;
  plain.reserve(lines.size());
  for (const SourceLine& line : lines) {
    plain.push_back({line.offset, line.line, detail::to_c(line.file)});
  }
  const jitprobe_code whole{.address = code,
                            .size = size,
                            .name = detail::to_c(name),
                            .lines = plain.data(),
                            .line_count = plain.size(),
                            .counters = counters.data(),
                            .counter_count = counters.size()};
  detail::succeed(jitprobe_register_code_with(&whole));
}

/// Call it once you have copied registered code to `to`, and before it runs there.
inline void move_code(const void* from, const void* to) {
  detail::succeed(jitprobe_move_code(from, to));
}

/// Call it once you have patched registered code. `code` is any address in it.
inline void update_code(const void* code) { detail::succeed(jitprobe_update_code(code)); }

/// Frees the probes and closures of registered code, which must not run again.
inline void release_code(const void* code) { detail::succeed(jitprobe_release_code(code)); }

/// The same for all code in a range, also for code that was never registered.
inline void release_range(const void* begin, size_t size) {
  detail::succeed(jitprobe_release_range(begin, size));
}

/// Switches the sites whose name matches a shell pattern, also while other threads run them, and
/// those emitted later. Returns how many exist now.
inline size_t enable_probes(std::string_view pattern) {
  size_t matched = 0;
  detail::succeed(jitprobe_enable_probes(std::string(pattern).c_str(), &matched));
  return matched;
}

inline size_t disable_probes(std::string_view pattern) {
  size_t matched = 0;
  detail::succeed(jitprobe_disable_probes(std::string(pattern).c_str(), &matched));
  return matched;
}

}  // namespace jitprobe
