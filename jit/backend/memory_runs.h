// Groups a probe's reads of memory, so that neighbours share one look at their page.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "probes/shape.h"

namespace jitprobe {

struct MemoryRun {
  /// A MemoryHeader and the bytes behind it.
  struct Part {
    uint32_t from;  ///< the start of the run
    uint32_t to;    ///< the header's offset among the values
    uint32_t size;
  };

  Address start;
  uint32_t size;
  bool is_string;
  std::vector<Part> parts;

  /// Else it has one part, and a call is as quick and much shorter.
  bool is_inline() const;
  /// The hit-safe function that fills a part, whatever its address.
  uint64_t careful_copy() const;
};

std::vector<MemoryRun> memory_runs(std::span<const Capture> captures);
MemoryRun memory_run(const Address& address, uint32_t size);

}  // namespace jitprobe
