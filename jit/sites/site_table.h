// The record of each site, by its number.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "jit/sites/dispatch.h"
#include "jit/sites/name.h"
#include "jit/sites/shapes.h"

namespace jitprobe {

enum class SiteForm : uint8_t {
  call,          ///< of a stub
  inline_count,  ///< our instructions, which count by themselves
  own_count,     ///< the compiler's: see jitprobe_emit_counter
};

struct LiveSite {
  Description* description = nullptr;  ///< null while the slot is free
  Name name;
  uint64_t tag = 0;
  /// Where it stands in the code that owns it, or 0. In a free slot: the next free one.
  uintptr_t address = 0;
  uint32_t placements = 0;  ///< in registered code: its owner's, and copies
  uint8_t generation = 0;
  uint8_t size = 0;  ///< of its instructions
  SiteForm form = SiteForm::call;
  bool has_tag : 1 = false;
  bool is_on : 1 = false;
  bool was_placed : 1 = false;
  bool is_bypassed : 1 = false;  ///< at `address`, by a jump

  const Shape& shape() const { return *description->shape->layout; }
  /// The name that patterns are matched against.
  std::string_view switch_name() const {
    return name.view().empty() ? name_of_kind(shape().definition.kind) : name.view();
  }
};

/// For a number that has been given out. It needs no lock while the site's code can run.
LiveSite& site_of(SiteNumber number);
DispatchEntry& dispatch_entry_of(SiteNumber number);

/// Makes those two work for a number that is not given out.
void provide_slot(uint32_t slot);

class SiteTable {
 public:
  /// The caller gives the site its description.
  SiteNumber allocate(ProbeKind kind);
  void free(SiteNumber number);

  /// For any number.
  bool is_alive(SiteNumber number) const;

  void for_each(const auto& visit) const {
    for (const Range& range : ranges_) {
      for (uint32_t slot = range.first; slot < range.next; ++slot) {
        const LiveSite& site = site_of(slot);
        if (site.description != nullptr) visit(site_number(slot, site.generation));
      }
    }
  }

 private:
  struct Range {
    uint32_t first;
    uint32_t next = first;
    uint32_t free = 0;
  };

  /// Counts have the lower half, so that their counters lie side by side.
  std::array<Range, 2> ranges_ = {{{0}, {kSlots / 2}}};
};

}  // namespace jitprobe
