// Shares each counter's total among the sites that have had the counter in turn.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace::jpt {

class Counts {
 public:
  struct Turn {
    uint32_t id;              ///< of the definition that began it
    const Site* site;         ///< null while nobody wants its hits
    uint64_t counted_before;  ///< in the process of that definition
  };

  /// A fork has its parent's definitions up to `first_id`.
  struct Parent {
    uint32_t process;
    uint32_t first_id;
  };

  /// In the order of the process's definitions.
  void begin_turn(uint32_t process, uint32_t counter, Turn turn);
  void add_counters(uint32_t process, uint32_t first_counter, std::span<const std::byte> bytes);

  /// `parent_of` gives process 0 for none. Returns how many counters have hits that are no site's.
  uint64_t share_out(
      const std::function<Parent(uint32_t process)>& parent_of,
      const std::function<void(const Site&, uint32_t process, uint64_t hits)>& announce) const;

 private:
  struct Counter {
    uint64_t hits = 0;
    std::vector<Turn> turns;
  };

  const Turn* inherited_turn(uint32_t process, uint32_t counter,
                             const std::function<Parent(uint32_t)>& parent_of) const;

  std::map<std::pair<uint32_t, uint32_t>, Counter> counters_;  ///< by process and number
};

}  // namespace jitprobe::trace::jpt
