// Which probe follows which in a thread, and how long that takes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "trace/analysis/pair_table.h"
#include "trace/model/times.h"

namespace jitprobe::trace {

struct Transition {
  uint32_t from = 0;  ///< the index of a probe's first site
  uint32_t to = 0;
  uint64_t count = 0;
  bool is_timed = false;  ///< only from a timed hit to another
  Timing time;
};

/// Four hits in a row.
struct Chain {
  uint32_t first = 0;  ///< the index of the transition between the first two
  uint32_t last = 0;   ///< and between the last two
  uint64_t count = 0;
};

/// Counts are exact. Once a table is full, what it has no row for is counted as unlisted.
class Paths {
 public:
  /// `clock` has the thread's running sums, if the hit is timed.
  void add(uint32_t thread, uint32_t site, const std::optional<Timing>& clock);

  std::span<const Transition> transitions() const { return transitions_.rows(); }
  std::span<const Chain> chains() const { return chains_.rows(); }
  std::array<uint32_t, 4> sites_of(const Chain& chain) const;
  uint64_t unlisted_transitions() const { return unlisted_transitions_; }
  uint64_t unlisted_chains() const { return unlisted_chains_; }

  /// Of all transitions.
  Timing time() const;

 private:
  struct Trail {
    uint64_t hits = 0;
    std::optional<Timing> clock;
    uint32_t site = 0;
    uint32_t last = kNoRow;  ///< the transition into `site`
    uint32_t before_last = kNoRow;
  };

  uint32_t add_transition(const Trail& trail, uint32_t site, const std::optional<Timing>& clock);
  void add_chain(uint32_t first, uint32_t last);

  std::vector<Trail> trails_;  ///< by thread
  PairTable<Transition, &Transition::from, &Transition::to> transitions_;
  PairTable<Chain, &Chain::first, &Chain::last> chains_;
  uint64_t unlisted_transitions_ = 0;
  uint64_t unlisted_chains_ = 0;
  Timing unlisted_time_;
};

}  // namespace jitprobe::trace
