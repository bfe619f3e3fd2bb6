#include "trace/sql/stores/slice_store.h"

#include <map>
#include <utility>

namespace jitprobe::trace::sql {

SliceStore::SliceStore(StringPool& texts, TaskStore& tasks, ArgumentStore& arguments)
    : texts_(texts),
      tasks_(tasks),
      arguments_(arguments),
      kind_categories_{texts.intern("probe"), texts.intern("function"), texts.intern("region")} {}

size_t SliceStore::begin(const Row& row) {
  starts_.push_back(row.start);
  durations_.push_back(-1);
  tracks_.push_back(row.track);
  categories_.push_back(row.category);
  names_.push_back(row.name);
  depths_.push_back(row.depth);
  parents_.push_back(row.parent);
  argument_sets_.push_back(kNone);
  hits_.push_back(row.hit);
  return starts_.size() - 1;
}

size_t SliceStore::row_of(uint64_t slice_id) const {
  const auto id = static_cast<size_t>(slice_id);
  return id + static_cast<size_t>(earlier_events_[id]);
}

void SliceStore::add(const Hit& hit, int64_t hit_id) {
  const SliceBuilder::Step step = builder_.add(hit);
  for (const Slice& slice : step.ended) end(row_of(slice.id), slice.end);
  if (step.begun != nullptr) begin(*step.begun, hit_id);
}

void SliceStore::begin(const Slice& slice, int64_t hit_id) {
  if (slice.name_index >= builder_names_.size()) builder_names_.resize(slice.name_index + 1, kNone);
  int64_t& name = builder_names_[slice.name_index];
  if (name == kNone) name = texts_.intern_or_none(slice.name);
  const size_t row = begin({
      .start = slice.start,
      .track = slice.kind == SliceKind::region ? tasks_.region_track_of(*slice.thread, name)
                                               : tasks_.track_of(*slice.thread),
      .category = kind_categories_[static_cast<size_t>(slice.kind)],
      .name = name,
      .depth = slice.depth,
      .parent =
          slice.parent == Slice::kNoParent ? kNone : static_cast<int64_t>(row_of(slice.parent)),
      .hit = hit_id,
  });
  earlier_events_.push_back(static_cast<int64_t>(row - slice.id));
}

void SliceStore::add(const TrackEvent& event) {
  const int64_t track = tasks_.id_of(*event.track);
  auto& [open, too_deep] = stacks_[track];
  if (event.phase == Phase::begin && open.size() == SliceBuilder::kMaxDepth) {
    ++too_deep;
    ++event_counts_.too_deep;
    return;
  }
  if (event.phase != Phase::end) {
    open.push_back({begin({
        .start = event.time,
        .track = track,
        .category = texts_.intern_or_none(event.category),
        .name = texts_.intern_or_none(event.name),
        .depth = std::ssize(open),
        .parent = open.empty() ? kNone : static_cast<int64_t>(open.back().row),
        .hit = kNone,
    })});
  } else if (too_deep > 0) {
    --too_deep;
    return;
  } else if (open.empty()) {
    ++event_counts_.never_begun;
    return;
  }

  OpenEvent& slice = open.back();
  for (const Argument& argument : event.arguments)
    slice.arguments.push_back(arguments_.keep(argument));
  add_flows(event, slice.row);
  if (event.phase == Phase::begin) return;
  end(slice.row, event.time);
  argument_sets_.set(slice.row, arguments_.add_set(slice.arguments));
  open.pop_back();
}

void SliceStore::add_flows(const TrackEvent& event, size_t row) {
  for (const Flow& flow : event.flows) {
    const auto last = flow_ends_.try_emplace(flow.id, row).first;
    if (last->second != row) {
      flows_out_.push_back(static_cast<int64_t>(std::exchange(last->second, row)));
      flows_in_.push_back(static_cast<int64_t>(row));
      flow_ids_.push_back(static_cast<int64_t>(flow.id));
    }
    if (flow.ends) flow_ends_.erase(last);
  }
}

SliceCounts SliceStore::finish() {
  builder_.finish();
  SliceCounts counts = builder_.counts();
  counts.never_begun += event_counts_.never_begun;
  counts.too_deep += event_counts_.too_deep;
  // In the tracks' order, so that the sets' ids are the same with every standard library.
  auto stacks = std::exchange(stacks_, {});
  for (auto& [track, stack] : std::map<int64_t, TrackStack>(std::move_iterator(stacks.begin()),
                                                            std::move_iterator(stacks.end()))) {
    counts.never_ended += stack.open.size();
    for (OpenEvent& slice : stack.open) {
      argument_sets_.set(slice.row, arguments_.add_set(slice.arguments));
    }
  }
  return counts;
}

std::vector<Table> SliceStore::tables() const {
  return {
      {"slice",
       size_of_table(starts_),
       {
           row_number("id"),
           sorted("ts", stored(starts_)),
           integer("dur", stored(durations_)),
           reference("track_id", stored(tracks_)),
           interned("category", texts_, stored(categories_)),
           interned("name", texts_, stored(names_)),
           reference("depth", stored(depths_)),
           reference("parent_id", stored(parents_)),
           reference("arg_set_id", stored(argument_sets_)),
           absent("thread_ts"),
           absent("thread_dur"),
           absent("thread_instruction_count"),
           absent("thread_instruction_delta"),
           interned("cat", texts_, stored(categories_)),
           row_number("slice_id"),
           reference("hit_id", stored(hits_)),
       }},
      {"flow",
       size_of_table(flow_ids_),
       {
           row_number("id"),
           reference("slice_out", stored(flows_out_)),
           reference("slice_in", stored(flows_in_)),
           integer("trace_id", stored(flow_ids_)),
           absent("arg_set_id"),
       }},
  };
}

}  // namespace jitprobe::trace::sql
