// All tracks of a trace under one numbering: the importer's, and those that probes' slices get.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <queue>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/model/tracks.h"

namespace jitprobe::trace {

class SliceTracks {
 public:
  /// `announce` is told of each one before it is used.
  explicit SliceTracks(std::function<void(const Track&)> announce)
      : announce_(std::move(announce)) {}

  const Track& add(Track track);
  void add_imported(const Track& theirs);
  const Track& imported(const Track& theirs) const { return *imported_[theirs.index]; }
  const Track& of(const Thread& thread);
  const Track& for_abandoned(const Thread& thread);

  // These give a track that has no open slice, until it is given back.

  /// The thread's own, if that is free and `may_be_own`.
  const Track& take(const Thread& thread, bool may_be_own);
  /// `name_id` stands for the name.
  const Track& take_named(const Thread& thread, uint32_t name_id, std::string_view name,
                          bool for_regions);
  void give_back(const Track& track);

 private:
  /// By index, the lowest first.
  using FreeTracks = std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>>;

  struct Use {
    FreeTracks* group = nullptr;
    bool is_taken = false;
  };

  struct ThreadTracks {
    const Track* own = nullptr;
    const Track* abandoned = nullptr;
  };

  const Track& take_from(uint64_t group, const Thread& thread, std::string_view name,
                         bool for_regions);

  std::function<void(const Track&)> announce_;
  std::deque<Track> tracks_;
  std::vector<Use> uses_;
  std::vector<const Track*> imported_;
  std::vector<ThreadTracks> threads_;
  std::unordered_map<uint64_t, FreeTracks> groups_;
};

}  // namespace jitprobe::trace
