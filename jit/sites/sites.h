// The life of a site: it is made, placed in code, switched and freed, and the trace is told.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/memory/code_access.h"
#include "jit/sites/name_index.h"
#include "jit/sites/site_table.h"
#include "jit/sites/switch_rules.h"

namespace jitprobe {

class Sites {
 public:
  SiteNumber add(const std::shared_ptr<Description>& description, std::string_view name,
                 std::optional<uint64_t> tag, SiteForm form, size_t size);

  bool is_alive(SiteNumber number) const { return table_.is_alive(number); }
  /// Whether there are sites that no registered code holds.
  bool has_loose_sites() const { return loose_ > 0; }

  /// Registered code holds its sites, and the last to let go of one frees it.
  void hold(SiteNumber number);
  void let_go(SiteNumber number, uintptr_t address);
  void free_if_loose(SiteNumber number);

  /// Makes `address` the site's own place, unless it has one. A site that had another gets a new
  /// id, so that each hit belongs to the bytes that were around it at the time.
  void place(SiteNumber number, uintptr_t address, CodeAccess& code);

  /// Takes away the jump over a site at `address`. Throws if the system allows no way.
  static void stop_bypassing(SiteNumber number, uintptr_t address, CodeAccess& code);

  /// Returns how many match.
  size_t switch_matching(const std::string& pattern, bool on);

  void define_all(Recording& recording);

  /// Those whose last site has gone. Their closures' destructors must run under no lock.
  std::vector<std::shared_ptr<Description>> take_ended() { return std::move(ended_); }

 private:
  bool should_be_on(const LiveSite& site) const;
  void set_on(SiteNumber number, bool on, CodeAccess& code);
  void give_new_id(SiteNumber number, std::optional<uint32_t> former_id);
  void define(Recording& recording, SiteNumber number, SiteOfShape& definition);
  void hand_over_counter(Recording& recording, SiteNumber number, uint32_t site_id);

  SiteTable table_;
  NameIndex index_{table_};
  SwitchRules rules_;
  size_t loose_ = 0;
  uint32_t memory_readers_ = 0;
  std::vector<std::shared_ptr<Description>> ended_;
  // Kept for their room.
  SiteOfShape definition_;
  std::string encoded_;
};

}  // namespace jitprobe
