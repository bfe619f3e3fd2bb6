// Which probe follows which in a thread, and how long that takes.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/analysis/pair_table.h"
#include "trace/model/sink.h"

namespace jitprobe::trace {

struct Transition {
  uint32_t from = 0;  ///< the index of a probe's first site
  uint32_t to = 0;
  uint64_t count = 0;
  uint64_t timed = 0;  ///< how many took any time: an untimed hit has that of the one before it
  int64_t time = 0;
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
  void add(const Hit& hit);

  std::span<const Transition> transitions() const { return transitions_.rows(); }
  std::span<const Chain> chains() const { return chains_.rows(); }
  std::array<uint32_t, 4> sites_of(const Chain& chain) const;
  uint64_t unlisted_transitions() const { return unlisted_transitions_; }
  uint64_t unlisted_chains() const { return unlisted_chains_; }

  /// From each thread's first hit to its last, summed over the threads.
  int64_t time() const { return time_; }
  /// The hits within that time that are known to have read the clock.
  uint64_t timed_hits() const { return timed_hits_; }

 private:
  struct Trail {
    uint64_t hits = 0;
    int64_t time = 0;
    uint32_t site = 0;
    uint32_t last = kNoRow;  ///< the transition into `site`
    uint32_t before_last = kNoRow;
  };

  uint32_t add_transition(const Trail& trail, uint32_t site, int64_t now);
  void add_chain(uint32_t first, uint32_t last);

  std::vector<Trail> trails_;  ///< by thread
  PairTable<Transition, &Transition::from, &Transition::to> transitions_;
  PairTable<Chain, &Chain::first, &Chain::last> chains_;
  uint64_t unlisted_transitions_ = 0;
  uint64_t unlisted_chains_ = 0;
  uint64_t timed_hits_ = 0;
  int64_t time_ = 0;
};

}  // namespace jitprobe::trace
