// The life of registered code, which owns the sites in it.
#pragma once

#include <jitprobe/adapter.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "jit/announce/announcer.h"
#include "jit/sites/sites.h"

namespace jitprobe {

class CodeMap {
 public:
  CodeMap(Sites& sites, announce::Announcer& announcer) : sites_(sites), announcer_(announcer) {}

  /// These throw, with nothing changed, if the code has a site that was released.
  void add(const jitprobe_code& given);
  void move(uintptr_t from, uintptr_t to);
  void update(uintptr_t address);

  void release(uintptr_t start);
  void release_range(uintptr_t start, uintptr_t end);

  /// With the bytes that it has now.
  void visit_all(const announce::Announcer::Visit& visit) const;

 private:
  struct Placement {
    SiteNumber site = 0;
    uint32_t offset = 0;
  };

  /// An engine has many, and most have one site and no lines.
  struct Code {
    struct More {
      std::vector<Placement> placements;
      std::vector<SourceLine> lines;
    };

    uint32_t size = 0;
    uint32_t id = 0;
    Name name;
    Placement only;
    std::unique_ptr<More> more;

    More& extend();
    std::span<const Placement> placements() const;
    void set_placements(std::span<const Placement> all);
  };
  using Map = std::map<uintptr_t, Code>;

  /// A site that was not overwritten when other code overlapped its own, and so may still run.
  struct Remnant {
    SiteNumber site;
    uintptr_t code;
  };

  void find_sites(uintptr_t start, uint32_t size, std::string_view name, CodeAccess& access);
  void install(uintptr_t start, Code code, CodeAccess& access);
  Map::iterator first_to_end_after(uintptr_t address);
  /// Returns the code that follows the range.
  Map::iterator overwrite(uintptr_t start, uintptr_t end);
  Map::iterator end_code(Map::iterator code, uintptr_t start, uintptr_t end);
  void tell_of_end(Map::const_iterator code);
  void free_loose_sites(uintptr_t start, uintptr_t end);
  static void describe(uintptr_t start, const Code& code, CodeDefinition& definition);

  Sites& sites_;
  announce::Announcer& announcer_;
  Map code_;
  std::multimap<uintptr_t, Remnant> remnants_;
  uint32_t farthest_remnant_ = 0;  // from the start of its code
  // Kept for their room.
  std::vector<Placement> found_;
  CodeDefinition definition_;
  std::string encoded_;
};

}  // namespace jitprobe
