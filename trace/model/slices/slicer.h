// The rules by which begins and ends become slices.
//
// - The functions of WebAssembly, slices that have frames, and all other begins of probes nest in
//   one stack. A thread has one at a time: the others are parked.
// - An end with a name closes the latest open slice of that name. The probes' slices above it are
//   set aside, and stay open.
// - Regions and keyed slices are in no stack, and may overlap anything.
//
// A slice gets its track as it begins, so one that will be set aside must be known by then. A
// rehearsal finds those, and its findings come back as the fates of the hits.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "trace/model/slices/findings.h"
#include "trace/model/slices/open_slices.h"

namespace jitprobe::trace {

/// Whether it is a begin whose slices a rehearsal may have to place.
bool may_be_placed(const SiteDefinition& site);
/// Whether it is a begin or an end that makes that needed.
bool needs_rehearsal(const SiteDefinition& site);

class Slicer {
 public:
  /// The begin that a plain end belongs to, where that begin skips hits.
  struct Partner {
    uint32_t name_id = 0;
    uint32_t depth = 0;
  };
  using Partners = std::unordered_map<const Site*, Partner>;

  explicit Slicer(std::function<void(const Track&)> announce) : slices_(std::move(announce)) {}

  /// From now on it takes no fate as given, and notes each that is not `nested`.
  void rehearse(Findings& findings, Partners partners) {
    findings_ = &findings;
    partners_ = std::move(partners);
  }
  /// Of the slices of such begins that each plain end has closed, the deepest.
  const Partners& partners_seen() const { return partners_seen_; }

  void add(const Site& site);
  SliceStep add(const Hit& hit) {
    ++hit_number_;
    slices_.clocks.add(hit);
    Rule& rule = rules_[hit.site->index];
    return rule.action == Action::none ? SliceStep{} : follow(hit, rule);
  }
  /// Its track is one of tracks().
  SliceStep add(const TrackEvent& event);
  /// Ends all that is open, the latest first.
  std::span<const Slice* const> finish(int64_t time, bool was_cut_short);

  SliceTracks& tracks() { return slices_.tracks; }
  ThreadClocks& clocks() { return slices_.clocks; }
  const ThreadClocks& clocks() const { return slices_.clocks; }
  const SliceCounts& counts() const { return slices_.counts; }

 private:
  enum class Action : uint8_t { none, begin, end, start_region, stop_region, by_role };

  struct Rule {
    Action action = Action::none;
    uint32_t name_id = 0;
    std::string_view name;
    const Field* key = nullptr;
    const Field* frame = nullptr;
    /// Those that it used last.
    const Thread* thread = nullptr;
    Namesakes* namesakes = nullptr;
  };

  struct ThreadSlices {
    std::unique_ptr<SliceStack> stack = std::make_unique<SliceStack>();
    uint64_t key = 0;         ///< from the digits so far
    uint64_t last_place = 0;  ///< an address in the stack that it last went to
  };

  /// The process or thread, the name and the key.
  using KeyedId = std::tuple<const void*, uint32_t, uint64_t>;
  using ParkedId = std::pair<const void*, uint64_t>;

  SliceStep follow(const Hit& hit, Rule& rule);
  const Slice* follow_role(const Hit& hit, Rule& rule, ThreadSlices& thread);
  OpenSlice& open(const Hit& hit, const Rule& rule, const Track& track, OpenSlice* parent,
                  SliceKind kind);
  Namesakes& namesakes_of(const Hit& hit, Rule& rule);

  const Slice* push(const Hit& hit, Rule& rule, ThreadSlices& thread, SliceKind kind);
  const Slice* abandon(const Hit& hit, const Rule& rule);
  const Slice* begin_by_name(const Hit& hit, Rule& rule, ThreadSlices& thread);
  const Slice* begin_keyed(const Hit& hit, const Rule& rule, const KeyedId& id, SliceKind kind);

  // Each returns whether it found its begin.
  bool end_probe(const Hit& hit, Rule& rule, ThreadSlices& thread);
  bool end_innermost(const Hit& hit, SliceStack& stack);
  bool end_by_name(Namesakes& namesakes);
  bool end_frame(const Hit& hit, uint64_t frame, ThreadSlices& thread);
  bool end_function(const Rule& rule, SliceStack& stack, bool is_exit);
  bool end_keyed(const Hit& hit, const KeyedId& id);

  /// Takes the top off. One that pairs by name stays open, and any other is unwound.
  void leave_top(SliceStack& stack);
  void close(OpenSlice& slice, SliceEnding ending);
  /// In a rehearsal: closes it, and leaves all others as if it had never begun.
  void take_out(OpenSlice& slice, Fate fate);

  void swap_stack(ThreadSlices& thread, const ParkedId& id);
  void find_stack_of(const Hit& hit, uint64_t frame, ThreadSlices& thread, bool is_end);

  OpenSlices slices_;
  Findings* findings_ = nullptr;
  Partners partners_;
  Partners partners_seen_;
  uint64_t hit_number_ = 0;
  std::vector<Rule> rules_;  ///< by site
  std::unordered_map<std::string_view, uint32_t> name_ids_;
  std::vector<bool> is_filtered_;  ///< by name: some begin of it skips hits
  std::vector<ThreadSlices> threads_;
  std::unordered_map<uint64_t, Namesakes> namesakes_;  ///< by thread and name
  std::map<KeyedId, SliceStack> keyed_;
  std::map<ParkedId, std::unique_ptr<SliceStack>> parked_;
  std::unordered_map<uint32_t, SliceStack> track_stacks_;
};

}  // namespace jitprobe::trace
