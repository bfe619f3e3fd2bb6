// What a rehearsal has found out about each hit. It takes at most a byte a hit, and none for most.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "trace/model/sink.h"

namespace jitprobe::trace {

class Findings {
 public:
  /// Hits count from 1. Of two findings for one hit, the greater holds.
  void note(uint64_t hit, Fate fate) {
    Fate& known = pages_[hit / kPageSize][hit % kPageSize];
    known = std::max(known, fate);
  }

  /// Give it all hits, in their order.
  void tell(std::span<Hit> hits) {
    for (Hit& hit : hits) {
      if (pages_.empty()) return;
      const auto page = pages_.begin();
      if (++told_ / kPageSize != page->first) continue;
      hit.fate = page->second[told_ % kPageSize];
      if (told_ % kPageSize == kPageSize - 1) pages_.erase(page);
    }
  }

 private:
  static constexpr uint64_t kPageSize = 256;

  std::map<uint64_t, std::array<Fate, kPageSize>> pages_;
  uint64_t told_ = 0;
};

}  // namespace jitprobe::trace
