// Plays a trace ahead of its readers, to learn what will become of each slice.
#pragma once

#include <span>
#include <utility>

#include "trace/model/slices/slicer.h"

namespace jitprobe::trace::jpt {

/// Give it all sites, and then the hits.
class Rehearsal : public Sink {
 public:
  Rehearsal(Findings& findings, Slicer::Partners partners) {
    slicer_.rehearse(findings, std::move(partners));
  }

  void on_site(const Site& site) override { slicer_.add(site); }
  void on_hits(std::span<const Hit> hits) override {
    for (const Hit& hit : hits) slicer_.add(hit);
  }
  void on_end(const Health& health) override {
    const bool has_ended_well =
        health.ending == format::Ending::exited || health.ending == format::Ending::closed;
    slicer_.finish(0, !has_ended_well);
  }

  /// If there are any, ends have closed slices that were not theirs. Rehearse again with these.
  Slicer::Partners partners_to_keep() const {
    return slicer_.counts().never_begun > 0 ? slicer_.partners_seen() : Slicer::Partners();
  }

 private:
  Slicer slicer_{[](const Track& /*track*/) {}};
};

}  // namespace jitprobe::trace::jpt
