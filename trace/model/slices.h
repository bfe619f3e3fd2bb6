// Pairs hits into slices, while they stream by.
//
//   SliceBuilder slices;
//   for (const Hit& hit : hits) for (const Slice& slice : slices.add(hit).ended) use(slice);
//   for (const Slice& slice : slices.finish()) use(slice);
//
// Probes' begin and end, and the functions of instrumented wasm modules, nest on one stack for each
// thread. Regions, from a mark START_X to a mark STOP_X, may overlap those and each other.
//
// A begin and its end may have an 8-byte integer named `frame`: a stack address that is the same
// for both, and lower in every callee. Slices whose frames a longjmp or an exception has left are
// then closed by the next begin or end.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace {

enum class SliceKind : uint8_t { probe, function, region };

enum class SliceEnding : uint8_t {
  never,    ///< it is open, or was when the trace ended
  normal,   ///< by its own end
  unwound,  ///< by a trap, an exception or a longjmp
};

struct Slice {
  static constexpr uint64_t kNoParent = UINT64_MAX;

  uint64_t id;      ///< counts from 0, in the order of beginning
  uint64_t parent;  ///< a region has none
  int64_t start;
  int64_t end;  ///< if it never ended, the time of the last hit in the trace
  const Thread* thread;
  const Site* site;       ///< that began it
  std::string_view name;  ///< lives as long as the site
  uint32_t name_index;    ///< counts from 0, and is the same for the same name
  uint32_t depth;         ///< of a region: among those of its name
  SliceKind kind;
  SliceEnding ending;
};

/// What a site's hits mean for slices.
enum class SliceRole : uint8_t {
  none,
  begin,
  end,
  start_region,
  stop_region,
  enter,
  exit,
  unwind,
  host_call,
  host_return,
  host_throw,
};

/// For the roles whose hits are events of their own, such as "exception". Empty for the others.
constexpr std::string_view event_name(SliceRole role) {
  switch (role) {
    case SliceRole::unwind: return "exception";
    case SliceRole::host_call: return "call from JavaScript";
    case SliceRole::host_return: return "return to JavaScript";
    case SliceRole::host_throw: return "throw to JavaScript";
    default: return {};
  }
}

/// Whether it is the track that also holds the slices of its thread's probes.
inline bool is_threads_own(const Track& track) {
  return track.thread != nullptr && track.name.empty() && !track.is_counter;
}

struct SliceCounts {
  uint64_t unwound = 0;
  uint64_t never_ended = 0;
  uint64_t never_begun = 0;  ///< ends that matched nothing
  uint64_t too_deep = 0;     ///< begins that made no slice, past SliceBuilder::kMaxDepth
};

class SliceBuilder {
 public:
  /// Begins that never end must not use up memory.
  static constexpr size_t kMaxDepth = size_t{1} << 20;

  /// What one hit did. It is valid until the next call.
  struct Step {
    std::span<const Slice> ended;  ///< the innermost first
    const Slice* begun;            ///< after those ended, or null
  };

  struct SiteRole {
    SliceRole role = SliceRole::none;
    bool known = false;
    bool has_frame = false;
    uint32_t frame_offset = 0;
    uint32_t name_index = 0;
    std::string_view name;
  };

  /// Give it each thread's hits in time order.
  Step add(const Hit& hit);
  /// The slices that never ended, the latest first.
  std::span<const Slice> finish();

  const SiteRole& role_of(const Site& site) {
    const bool known = site.index < roles_.size() && roles_[site.index].known;
    return known ? roles_[site.index] : learn(site);
  }
  const SliceCounts& counts() const { return counts_; }

 private:
  struct Open {
    Slice slice;
    uint64_t frame;  ///< its own, or else its parent's
    bool owns_frame;
  };

  struct Regions {
    std::vector<Slice> open;
    uint64_t too_deep = 0;
  };

  struct ThreadSlices {
    std::vector<Open> stack;
    size_t functions = 0;  ///< how many of the stack are
    uint64_t too_deep = 0;
    /// The stack's size at each call from JavaScript that is under way, but for the outermost.
    std::vector<size_t> host_calls;
    std::unordered_map<uint32_t, Regions> regions;
  };

  const SiteRole& learn(const Site& site);
  Slice new_slice(const Hit& hit, const SiteRole& site, SliceKind kind, size_t depth);
  void close(const Slice& slice, SliceEnding ending);
  const Slice* push(ThreadSlices& thread, const Hit& hit, const SiteRole& site, SliceKind kind);
  void pop(ThreadSlices& thread, SliceEnding ending);
  void end_probe(ThreadSlices& thread, const Hit& hit, const SiteRole& site);
  void end_function(ThreadSlices& thread, const SiteRole& site);
  void return_to_host(ThreadSlices& thread);
  const Slice* start_region(Regions& regions, const Hit& hit, const SiteRole& site);
  void stop_region(Regions& regions);

  std::vector<SiteRole> roles_;
  std::unordered_map<std::string_view, uint32_t> name_indices_;
  std::vector<ThreadSlices> threads_;
  std::vector<Slice> ended_;
  SliceCounts counts_;
  uint64_t next_id_ = 0;
  int64_t now_ = 0;
};

}  // namespace jitprobe::trace
