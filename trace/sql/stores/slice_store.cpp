#include "trace/sql/stores/slice_store.h"

#include <utility>

#include "trace/model/by_index.h"

namespace jitprobe::trace::sql {

void SliceStore::begin(const Slice& slice, SiteTexts texts, int64_t hit_id) {
  starts_.push_back(slice.start);
  durations_.push_back(-1);
  own_durations_.push_back(0);
  off_cpu_durations_.push_back(0);
  tracks_.push_back(slice.track->index);
  categories_.push_back(texts.category);
  names_.push_back(texts.name);
  depths_.push_back(slice.depth);
  parents_.push_back(slice.parent == nullptr ? kNone : static_cast<int64_t>(slice.parent->id));
  argument_sets_.push_back(kNone);
  hits_.push_back(hit_id);
}

void SliceStore::end(const Slice& slice) {
  const auto row = static_cast<size_t>(slice.id);
  const Timing& time = slice.whole;
  durations_.set(row, time.raw);
  if (time.own != 0) own_durations_.set(row, time.raw - time.net());
  if (time.off_cpu != 0) off_cpu_durations_.set(row, time.off_cpu);
}

void SliceStore::add(const SliceStep& step, int64_t hit_id) {
  for (const Slice* slice : step.ended) end(*slice);
  if (step.begun == nullptr) return;
  const Slice& slice = *step.begun;
  SiteTexts& texts = element(site_texts_, slice.site->index);
  if (texts.category == kNone) {
    texts = {texts_.intern_or_none(slice.name), texts_.intern(category_of(slice.kind))};
  }
  begin(slice, texts, hit_id);
}

void SliceStore::add(const SliceStep& step, const TrackEvent& event) {
  const Slice* slice = step.ended.empty() ? step.begun : step.ended.back();
  if (slice == nullptr) return;
  if (event.phase != Phase::end) {
    const int64_t category = texts_.intern_or_none(event.category);
    begin(*slice, {texts_.intern_or_none(event.name), category}, kNone);
  }
  const auto row = static_cast<size_t>(slice->id);
  for (const Argument& argument : event.arguments) {
    waiting_arguments_[row].push_back(arguments_.keep(argument));
  }
  add_flows(event, row);
  if (event.phase == Phase::begin) return;
  end(*slice);
  if (const auto waiting = waiting_arguments_.extract(row)) {
    argument_sets_.set(row, arguments_.add_set(waiting.mapped()));
  }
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

void SliceStore::finish() {
  for (auto& [row, arguments] : std::exchange(waiting_arguments_, {})) {
    argument_sets_.set(static_cast<size_t>(row), arguments_.add_set(arguments));
  }
}

std::vector<Table> SliceStore::tables(const bool& has_switches) const {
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
           integer("own_dur", stored(own_durations_)),
           optional_integer("off_cpu_dur",
                            [this, &has_switches](size_t row) {
                              return has_switches ? off_cpu_durations_[row] : kNone;
                            }),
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
