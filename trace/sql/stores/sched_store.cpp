#include "trace/sql/stores/sched_store.h"

#include <algorithm>
#include <utility>

#include "trace/sql/stores/task_store.h"

namespace jitprobe::trace::sql {
namespace {

/// -1 is a priority.
constexpr int64_t kNoPriority = int64_t{INT32_MIN} - 1;

std::vector<uint64_t> sorted_ids(const auto& spans) {
  std::vector<uint64_t> ids;
  ids.reserve(spans.size());
  for (const auto& span : spans) ids.push_back(span.id);
  std::ranges::sort(ids);
  return ids;
}

void drop_rows(const std::vector<uint64_t>& rows, std::initializer_list<IntColumn*> columns) {
  for (IntColumn* column : columns) {
    const IntColumn all = std::exchange(*column, {});
    for (size_t row = 0; row < all.size(); ++row) {
      if (!std::ranges::binary_search(rows, row)) column->push_back(all[row]);
    }
  }
}

}  // namespace

void SchedStore::store(const SchedulingBuilder::Step& step) {
  for (const SchedSlice& slice : step.begun_slices) {
    slices_.starts.push_back(slice.start);
    slices_.durations.push_back(kUnfinished);
    slices_.cpus.push_back(slice.cpu);
    slices_.threads.push_back(slice.thread != nullptr ? utid_of(*slice.thread) : 0);
    slices_.states.push_back(kNone);
    priorities_.push_back(slice.priority ? *slice.priority : kNoPriority);
    titles_.push_back(texts_.intern_or_none(slice.title));
  }
  for (const ThreadState& state : step.begun_states) {
    states_.starts.push_back(state.start);
    states_.durations.push_back(kUnfinished);
    states_.cpus.push_back(state.cpu ? int64_t{*state.cpu} : kNone);
    states_.threads.push_back(utid_of(*state.thread));
    states_.states.push_back(texts_.intern_or_none(state.state));
    wakers_.push_back(state.waker != nullptr ? utid_of(*state.waker) : kNone);
    waker_states_.push_back(state.waker_id ? static_cast<int64_t>(*state.waker_id) : kNone);
  }
  for (const SchedSlice& slice : step.ended_slices) {
    slices_.durations.set(slice.id, slice.duration);
    slices_.states.set(slice.id, texts_.intern_or_none(slice.end_state));
  }
  for (const ThreadState& state : step.ended_states)
    states_.durations.set(state.id, state.duration);
}

void SchedStore::finish() {
  const SchedulingBuilder::Step& unfinished = builder_.finish();
  store(unfinished);
  if (!builder_.keeps_unfinished()) drop(unfinished);
}

void SchedStore::drop(const SchedulingBuilder::Step& unfinished) {
  drop_rows(sorted_ids(unfinished.ended_slices),
            {&slices_.starts, &slices_.durations, &slices_.cpus, &slices_.threads, &slices_.states,
             &priorities_, &titles_});
  const std::vector<uint64_t> dropped = sorted_ids(unfinished.ended_states);
  drop_rows(dropped, {&states_.starts, &states_.durations, &states_.cpus, &states_.threads,
                      &states_.states, &wakers_, &waker_states_});
  const IntColumn old_ids = std::exchange(waker_states_, {});
  for (size_t row = 0; row < old_ids.size(); ++row) {
    const int64_t id = old_ids[row];
    const auto same = std::ranges::equal_range(dropped, static_cast<uint64_t>(id));
    waker_states_.push_back(id == kNone || !same.empty() ? kNone
                                                         : id - (same.begin() - dropped.begin()));
  }
}

std::vector<Table> SchedStore::tables() const {
  return {
      {"sched",
       size_of_table(slices_.starts),
       {
           row_number("id"),
           sorted("ts", stored(slices_.starts)),
           integer("dur", stored(slices_.durations)),
           integer("cpu", stored(slices_.cpus)),
           reference("utid", stored(slices_.threads)),
           interned("end_state", texts_, stored(slices_.states)),
           optional_integer("priority", stored(priorities_), kNoPriority),
           integer("ucpu", stored(slices_.cpus)),
           integer("ts_end",
                   [this](size_t row) { return slices_.starts[row] + slices_.durations[row]; }),
           interned("title", texts_, stored(titles_)),
       }},
      {"thread_state",
       size_of_table(states_.starts),
       {
           row_number("id"),
           sorted("ts", stored(states_.starts)),
           integer("dur", stored(states_.durations)),
           optional_integer("cpu", stored(states_.cpus)),
           reference("utid", stored(states_.threads)),
           interned("state", texts_, stored(states_.states)),
           absent("io_wait"),
           absent("blocked_function", "TEXT"),
           reference("waker_utid", stored(wakers_)),
           reference("waker_id", stored(waker_states_)),
           absent("irq_context"),
           optional_integer("ucpu", stored(states_.cpus)),
       }},
  };
}

}  // namespace jitprobe::trace::sql
