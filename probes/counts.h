// Shares each counter's total among the sites that have had the counter in turn.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "probes/lineage.h"

namespace jitprobe {

class Counts {
 public:
  struct Turn {
    uint32_t id;  ///< of the definition that began it
    uint32_t counter;
    DefinitionKey site;       ///< 0 while nobody wants its hits
    uint64_t counted_before;  ///< in the process of that definition
  };

  /// In the order of the process's definitions.
  void begin_turn(uint32_t process, const Turn& turn) { of_[process].turns.push_back(turn); }
  void add_hits(uint32_t process, uint32_t counter, uint64_t hits) {
    if (hits != 0) of_[process].totals.emplace_back(counter, hits);
  }
  /// Hits that have been shared out already.
  void add_share(uint32_t process, DefinitionKey site, uint64_t hits) {
    of_[process].shares.emplace_back(site, hits);
  }

  using Announce = std::function<void(DefinitionKey site, uint32_t process, uint64_t hits)>;

  /// Announces each site once for each process that has defined or hit it. Returns how many
  /// counters have hits that are no site's.
  uint64_t share_out(const Lineage& lineage, const Announce& announce);

 private:
  struct OfProcess {
    std::vector<Turn> turns;
    std::vector<std::pair<uint32_t, uint64_t>> totals;
    std::vector<std::pair<DefinitionKey, uint64_t>> shares;
  };
  class Walk;

  std::map<uint32_t, OfProcess> of_;
};

}  // namespace jitprobe
