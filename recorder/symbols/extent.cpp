#include "recorder/symbols/extent.h"

#include <algorithm>
#include <set>

namespace jitprobe::symbols {
namespace {

/// What an assembler may put before the target of a jump.
constexpr uint32_t kMostPadding = 32;
constexpr int kMostInstructions = 20'000;

class Explorer {
 public:
  Explorer(Disassembler& disassembler, std::string_view window, uint64_t address)
      : disassembler_(disassembler), window_(window), address_(address) {}

  Extent around(uint32_t offset) {
    std::set<uint32_t> targets;
    Extent extent = {offset, std::max(run_from(offset, offset, targets), offset + 1)};
    while (!targets.empty() && *targets.begin() < extent.start) {
      const uint32_t earlier =
          targets.extract(std::prev(targets.lower_bound(extent.start))).value();
      std::set<uint32_t> more;
      const uint32_t end = run_from(earlier, extent.start, more);
      if (end == 0) continue;
      extent = {earlier, std::max(extent.end, end)};
      targets.merge(more);
    }
    return extent;
  }

 private:
  /// Returns where the run ends, or 0 unless an instruction of it starts at `through`.
  uint32_t run_from(uint32_t at, uint32_t through, std::set<uint32_t>& targets) {
    bool has_passed = false;
    while (budget_-- > 0 && (has_passed || at <= through)) {
      const auto line = disassembler_.decode(window_, address_, at, window_.size());
      if (!line) break;
      has_passed |= at == through;
      at += line->size;
      if (line->target && line->ends_block) targets.insert(*line->target);
      if (line->goes_on) continue;
      const auto next = targets.lower_bound(at);
      if (next == targets.end() || *next - at > kMostPadding) break;
      at = *next;
    }
    return has_passed ? at : 0;
  }

  Disassembler& disassembler_;
  std::string_view window_;
  uint64_t address_;
  int budget_ = kMostInstructions;
};

}  // namespace

Extent extent_around(Disassembler& disassembler, std::string_view window, uint64_t address,
                     uint32_t offset) {
  return Explorer(disassembler, window, address).around(offset);
}

}  // namespace jitprobe::symbols
