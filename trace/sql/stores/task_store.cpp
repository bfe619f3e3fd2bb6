#include "trace/sql/stores/task_store.h"

#include "trace/model/by_index.h"

namespace jitprobe::trace::sql {
namespace {

std::string_view type_of(const Track& track) {
  if (is_threads_own(track)) return "thread_execution";
  if (track.holds_regions) return "region";
  if (track.thread != nullptr) return track.is_counter ? "thread_counter" : "thread_slice";
  if (track.process != nullptr) return track.is_counter ? "process_counter" : "process_slice";
  if (track.cpu) return track.is_counter ? "cpu_counter" : "cpu_slice";
  return track.is_counter ? "global_counter" : "global_slice";
}

}  // namespace

TaskStore::TaskStore(StringPool& texts)
    : texts_(texts), processes_(1), threads_{{.name = texts.intern("swapper"), .upid = 0}} {}

int64_t TaskStore::digits_of(const auto& task, uint64_t id) {
  return id > INT64_MAX && !task.is_id_signed ? texts_.intern(id_text(task)) : kNone;
}

SqlValue TaskStore::id_of(const TaskRow& row) const {
  return row.id_digits == kNone ? SqlValue(row.system_id) : SqlValue(texts_[row.id_digits]);
}

void TaskStore::add(const Process& process) {
  element(processes_, upid_of(process)) = {static_cast<int64_t>(process.pid),
                                           texts_.intern_or_none(process.name), process.sort_index,
                                           kNone, digits_of(process, process.pid)};
}

void TaskStore::add(const Thread& thread) {
  TaskRow& row = element(threads_, utid_of(thread));
  row.system_id = static_cast<int64_t>(thread.tid);
  row.id_digits = digits_of(thread, thread.tid);
  row.name = texts_.intern_or_none(thread.name);
  row.sort_index = thread.sort_index;
  row.upid = thread.process != nullptr ? upid_of(*thread.process) : kNone;
}

void TaskStore::add(const Track& track) {
  TrackRow row = {.name = texts_.intern_or_none(track.name),
                  .type = texts_.intern(type_of(track)),
                  .is_counter = track.is_counter};
  if (track.thread != nullptr) {
    row.utid = utid_of(*track.thread);
  } else if (track.process != nullptr) {
    row.upid = upid_of(*track.process);
  } else if (track.cpu) {
    row.cpu = *track.cpu;
  }
  tracks_.push_back(row);
}

SqlValue TaskStore::is_main_thread(size_t utid) const {
  const TaskRow& thread = threads_[utid];
  if (thread.upid == kNone) return {};
  return int64_t{thread.system_id == processes_[thread.upid].system_id};
}

std::vector<Table> TaskStore::tables() const {
  return {
      {"process",
       size_of_table(processes_),
       {
           row_number("id"),
           row_number("upid"),
           computed("pid", "INTEGER", [this](size_t row) { return id_of(processes_[row]); }),
           interned("name", texts_, stored(processes_, &TaskRow::name)),
           absent("start_ts"),
           absent("end_ts"),
           absent("parent_upid"),
           absent("uid"),
           absent("android_appid"),
           absent("android_user_id"),
           absent("cmdline", "TEXT"),
           absent("arg_set_id"),
           integer("sort_index", stored(processes_, &TaskRow::sort_index)),
       }},
      {"thread",
       size_of_table(threads_),
       {
           row_number("id"),
           row_number("utid"),
           computed("tid", "INTEGER", [this](size_t row) { return id_of(threads_[row]); }),
           interned("name", texts_, stored(threads_, &TaskRow::name)),
           absent("start_ts"),
           absent("end_ts"),
           reference("upid", stored(threads_, &TaskRow::upid)),
           computed("is_main_thread", "INTEGER",
                    [this](size_t row) { return is_main_thread(row); }),
           integer("is_idle", [](size_t row) { return row == 0; }),
           absent("arg_set_id"),
           integer("sort_index", stored(threads_, &TaskRow::sort_index)),
       }},
      // The tables of tracks are views of this one.
      {"_track",
       size_of_table(tracks_),
       {
           row_number("id"),
           interned("name", texts_, stored(tracks_, &TrackRow::name)),
           interned("type", texts_, stored(tracks_, &TrackRow::type)),
           reference("utid", stored(tracks_, &TrackRow::utid)),
           reference("upid", stored(tracks_, &TrackRow::upid)),
           optional_integer("cpu", stored(tracks_, &TrackRow::cpu)),
           integer("is_counter", stored(tracks_, &TrackRow::is_counter)),
           absent("parent_id"),
           absent("dimension_arg_set_id"),
           absent("source_arg_set_id"),
           absent("track_group_id"),
           absent("unit", "TEXT"),
           absent("description", "TEXT"),
       }},
  };
}

}  // namespace jitprobe::trace::sql
