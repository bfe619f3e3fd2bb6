#include "trace/import/roster.h"

namespace jitprobe::trace {

const Process& Roster::process(uint64_t pid) {
  Process*& known = by_pid_[pid];
  if (known == nullptr) {
    known = &processes_.emplace_back(
        Process{.index = static_cast<uint32_t>(processes_.size()), .pid = pid});
    announce(*known);
  }
  return *known;
}

const Thread& Roster::thread(uint64_t pid, uint64_t tid) {
  Thread*& last = by_tid_[tid];
  if (last != nullptr && last->process != nullptr && last->process->pid == pid) return *last;
  Thread*& known = by_pid_and_tid_[{pid, tid}];
  if (known == nullptr && last != nullptr && last->process == nullptr) {
    known = last;
    known->process = &process(pid);
    announce(*known);
  } else if (known == nullptr) {
    known = &add_thread(&process(pid), tid);
  }
  last = known;
  return *known;
}

const Thread& Roster::thread(uint64_t tid) {
  Thread*& last = by_tid_[tid];
  if (last == nullptr) last = &add_thread(nullptr, tid);
  return *last;
}

Thread& Roster::add_thread(const Process* process, uint64_t tid) {
  Thread& added = threads_.emplace_back(
      Thread{.index = static_cast<uint32_t>(threads_.size()), .process = process, .tid = tid});
  own_tracks_.push_back(nullptr);
  announce(added);
  return added;
}

const Track& Roster::track(const TrackKey& key) {
  const auto place_with = [&](std::string_view name) {
    const Process* process = key.thread != nullptr ? nullptr : key.process;
    return Place(key.is_counter, process, key.thread, key.cpu, key.id, key.lane, name);
  };
  budget_.spend(key.name.size());
  const auto known = by_place_.find(place_with(key.name));
  if (known != by_place_.end()) return *known->second;
  const Track& added = tracks_.emplace_back(Track{
      .index = static_cast<uint32_t>(tracks_.size()),
      .is_counter = key.is_counter,
      .process = key.thread != nullptr ? key.thread->process : key.process,
      .thread = key.thread,
      .cpu = key.cpu,
      .name = std::string(key.name),
  });
  by_place_.emplace(place_with(added.name), &added);
  if (listener_ != nullptr) listener_->on_track(added);
  return added;
}

const Track& Roster::track(const Thread& thread) {
  const Track*& own = own_tracks_[thread.index];
  if (own == nullptr) own = &track({.thread = &thread});
  return *own;
}

void Roster::set_name(const Process& process, std::string_view name) {
  budget_.spend(name.size());
  if (process.name == name) return;
  processes_[process.index].name = name;
  announce(process);
}

void Roster::set_name(const Thread& thread, std::string_view name) {
  budget_.spend(name.size());
  if (thread.name == name) return;
  threads_[thread.index].name = name;
  announce(thread);
}

void Roster::set_id_signed(const Process& process) {
  if (!std::exchange(processes_[process.index].is_id_signed, true)) announce(process);
}

void Roster::set_id_signed(const Thread& thread) {
  if (!std::exchange(threads_[thread.index].is_id_signed, true)) announce(thread);
}

void Roster::set_sort_index(const Process& process, int32_t index) {
  processes_[process.index].sort_index = index;
  announce(process);
}

void Roster::set_sort_index(const Thread& thread, int32_t index) {
  threads_[thread.index].sort_index = index;
  announce(thread);
}

void Roster::announce_to(Sink& sink) {
  listener_ = &sink;
  for (const Process& process : processes_) sink.on_process(process);
  for (const Thread& thread : threads_) sink.on_thread(thread);
  for (Track& track : tracks_) {
    if (track.thread != nullptr) track.process = track.thread->process;
    sink.on_track(track);
  }
}

void Roster::announce(const Process& process) {
  if (listener_ != nullptr) listener_->on_process(process);
}

void Roster::announce(const Thread& thread) {
  if (listener_ != nullptr) listener_->on_thread(thread);
}

}  // namespace jitprobe::trace
