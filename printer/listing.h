// Machine code as lines to annotate, whatever machine it is for.
#pragma once

#include <cstdint>
#include <memory>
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

/// Some bytes of one of general_registers().
struct RegisterPart {
  std::string name;  ///< "eax"
  uint8_t index = 0;
  uint8_t offset = 0;
  uint8_t size = 8;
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
  bool ends_block = false;  ///< it may jump, return or trap
  bool goes_on = true;      ///< the next line may run after it
  bool is_indirect_jump = false;
  /// It jumps to a few bytes before the code, where Erlang has each function's entry.
  bool jumps_to_entry = false;
  std::vector<RegisterPart> reads;  ///< of the general registers, but for the stack pointer
};

/// The lines cover each byte once, in order. What can't be decoded is shown as bytes, up to the
/// next place known to start an instruction: a probe, the target of a jump, or one of `starts`.
std::vector<ListingLine> list_code(format::Architecture architecture, std::string_view bytes,
                                   uint64_t address, std::span<const ProbeExtent> probes,
                                   std::span<const uint32_t> starts = {});

/// Keeps Capstone open, for many looks at single places.
class Disassembler {
 public:
  explicit Disassembler(format::Architecture architecture);
  ~Disassembler();

  /// The instruction at `offset` of this code, if there is one that ends by `limit`.
  std::optional<ListingLine> decode(std::string_view code, uint64_t address, uint32_t offset,
                                    uint32_t limit);

 private:
  struct Capstone;
  std::unique_ptr<Capstone> capstone_;  ///< null for an architecture that we don't know
};

}  // namespace jitprobe
