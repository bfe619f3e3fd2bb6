// Machine code as lines to annotate, whatever machine it is for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format.h"

namespace jitprobe {

struct ProbeExtent {
  uint32_t offset = 0;
  uint32_t size = 0;
};

enum class LineKind : uint8_t { instruction, probe, bytes };

struct ListingLine {
  LineKind kind = LineKind::instruction;
  uint32_t offset = 0;
  uint32_t size = 0;
  /// "add rax, 1" or ".byte 0xc5, 0xfb"; empty for a probe. A jump within the code is "jne +0x1c".
  std::string text;
  uint32_t probe = 0;              ///< of a probe: its place among those given
  std::optional<uint32_t> target;  ///< the offset that it jumps to or calls, if in this code
  /// Lines of one block run equally often, as far as direct jumps tell.
  uint32_t block = 0;
};

/// The lines cover each byte once, in order. What can't be decoded is shown as bytes, up to the
/// next place known to start an instruction: a probe, or the target of a jump.
std::vector<ListingLine> list_code(format::Architecture architecture, std::string_view bytes,
                                   uint64_t address, std::span<const ProbeExtent> probes);

}  // namespace jitprobe
