// Learns from a rehearsal what will become of each slice, and tells the hits when they come again.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "trace/model/slices/slicer.h"

namespace jitprobe::trace::jpt {

class Foresight {
 public:
  /// Give it all sites, and then the hits.
  class Rehearsal : public Sink {
   public:
    explicit Rehearsal(Foresight& foresight) : findings_(foresight.findings_) {
      slicer_.rehearse(findings_);
    }

    void on_site(const Site& site) override { slicer_.add(site); }
    void on_hits(std::span<const Hit> hits) override {
      for (const Hit& hit : hits) slicer_.add(hit);
    }
    void on_end(const Health& health) override {
      const bool has_ended_well =
          health.ending == format::Ending::exited || health.ending == format::Ending::closed;
      slicer_.finish(0, !has_ended_well);
      std::ranges::sort(findings_, std::greater());
    }

   private:
    Slicer::Findings& findings_;
    Slicer slicer_{[](const Track& /*track*/) {}};
  };

  /// Of two findings for one hit, the greater holds.
  void tell(std::span<Hit> hits) {
    if (findings_.empty()) return;
    for (; !findings_.empty() && findings_.back().first <= told_ + hits.size();
         findings_.pop_back()) {
      hits[findings_.back().first - told_ - 1].fate = findings_.back().second;
    }
    told_ += hits.size();
  }

 private:
  Slicer::Findings findings_;  ///< the next is last
  uint64_t told_ = 0;
};

}  // namespace jitprobe::trace::jpt
