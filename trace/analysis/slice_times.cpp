#include "trace/analysis/slice_times.h"

#include <bit>

#include "trace/model/by_index.h"

namespace jitprobe::trace {
namespace {

struct Note {
  uint32_t node;
  uint32_t name : 31;
  uint32_t has_own_node : 1;
};

uint64_t key_of(const Slice& slice, uint32_t name) {
  return uint64_t{slice.track->index} << 32 | name;
}

}  // namespace

uint32_t SliceTimes::index_of(std::string_view name) {
  if (const auto known = indices_.find(name); known != indices_.end()) return known->second;
  if (totals_.size() == kMaxNames) return kMaxNames - 1;
  const uint32_t index = totals_.size();
  totals_.push_back({std::string(index == kMaxNames - 1 ? "(all other names)" : name)});
  totals_by_index_.push_back(&totals_.back());
  indices_.emplace(totals_.back().name, index);
  return index;
}

uint32_t SliceTimes::index_of(const Slice& slice) {
  if (slice.site == nullptr) return index_of(slice.name);
  uint32_t& known = element(indices_by_site_, slice.site->index);
  if (known == 0) known = index_of(slice.name) + 1;
  return known - 1;
}

uint32_t& SliceTimes::open_on_its_track(const Slice& slice, uint32_t name) {
  SliceTotals& totals = *totals_by_index_[name];
  return totals.track == slice.track->index ? totals.open_on_track
                                            : open_elsewhere_[key_of(slice, name)];
}

void SliceTimes::begin(const Slice& slice) {
  if (slice.kind == SliceKind::region) return;
  const uint32_t name = index_of(slice);
  SliceTotals& totals = *totals_by_index_[name];
  if (slice.ending != SliceEnding::never) {
    ++(slice.ending == SliceEnding::abandoned ? totals.abandoned : totals.instants);
    return;
  }
  const Note parent =
      slice.parent != nullptr ? std::bit_cast<Note>(slice.parent->note) : Note{kNoRow, 0, 1};
  const bool may_nest = parent.has_own_node != 0 && slice.depth < kMaxNodeDepth;
  const uint32_t node = may_nest ? nodes_.find(parent.node, name) : kNoRow;
  if (node == kNoRow) ++cut_stacks_;
  slice.note =
      std::bit_cast<uint64_t>(node == kNoRow ? Note{parent.node, name, 0} : Note{node, name, 1});
  if (totals.open++ == 0) totals.track = slice.track->index;
  ++open_on_its_track(slice, name);
}

void SliceTimes::end(const Slice& slice) {
  if (slice.kind == SliceKind::region) return end_region(slice);
  const auto note = std::bit_cast<Note>(slice.note);
  SliceTotals& totals = *totals_by_index_[note.name];
  const Timing self = slice.whole - slice.in_children;
  ++(slice.ending == SliceEnding::abandoned ? totals.abandoned : totals.count);
  --totals.open;
  totals.self += self;
  if (note.node != kNoRow) nodes_[note.node].self += self;
  if (--open_on_its_track(slice, note.name) > 0) return;
  totals.total += slice.whole;
  if (totals.track != slice.track->index) open_elsewhere_.erase(key_of(slice, note.name));
}

void SliceTimes::end_region(const Slice& slice) {
  auto region = regions_.find(slice.name);
  if (region == regions_.end()) {
    region = regions_.emplace(slice.name, RegionTotals{Durations(is_exact_)}).first;
  }
  if (slice.ending != SliceEnding::normal) {
    ++region->second.unfinished;
    return;
  }
  region->second.durations.add(slice.whole.net());
  region->second.total += slice.whole;
}

}  // namespace jitprobe::trace
