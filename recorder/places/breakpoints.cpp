#include "recorder/places/breakpoints.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <ranges>

#include "recorder/samples/attaching.h"
#include "runtime/pause.h"
#include "runtime/procfs.h"

namespace jitprobe::places {

bool Breakpoints::make_room(pid_t pid, symbols::AddressSpace& space, const Target& target) {
  withdraw(pid, [&](const Breakpoint& each) { return each.is_gone_from(space); });
  size_t count = 0;
  uint64_t oldest_of_function = 0;
  for (const auto& [key, each] : std::views::reverse(all_)) {
    if (!each.processes.contains(pid)) continue;
    const Target& other = each.target;
    if (other.address == target.address && other.values == target.values) return false;
    if (!target.function.empty() && other.function == target.function &&
        other.values == target.values) {
      oldest_of_function = key;
    }
    ++count;
  }
  if (count < kMostBreakpoints) return true;
  if (oldest_of_function == 0) {
    log_.report(fmt::format("too many places: a process has {} breakpoints, so {} has none",
                            kMostBreakpoints, target.name));
    return false;
  }
  log_.report(
      fmt::format("an older compilation of {} gave up its breakpoint, and may still have run",
                  target.function));
  remove(oldest_of_function);
  return true;
}

void Breakpoints::set(pid_t pid, symbols::AddressSpace& space, Target target, bool is_late) {
  if (!make_room(pid, space, target)) return;
  sampling::allow_many_descriptors();  // Not sooner, or the command would inherit it.
  SiteDefinition site = target.values->definition();
  site.name = target.name;
  const perf_event_attr attributes = target.values->attributes(target.address);
  Breakpoint& added = all_[++last_key_] = {std::move(target), log_.define(site), is_late, {pid}};
  try {
    std::set<pid_t> followed;
    for (bool has_found_more = true; std::exchange(has_found_more, false);) {
      for (const pid_t tid : procfs::threads_of(pid)) {
        if (!followed.insert(tid).second) continue;
        has_found_more = true;
        std::ranges::copy(events_.add(last_key_, attributes, tid),
                          std::back_inserter(added.events));
      }
    }
    for (const uint64_t event : added.events) by_event_[event] = &added;
  } catch (const Exception& error) {
    log_.report(fmt::format("can't set a breakpoint at {}: {}", site.name, error.what()));
    added.is_late = false;
    remove(last_key_);
  }
}

void Breakpoints::note_pause(pid_t pid, uint64_t address) {
  for (Breakpoint& each : std::views::values(all_)) {
    const Target& target = each.target;
    const bool is_meant = target.announced ? target.announced->symbol.address == address
                                           : address == pausing::kFiles && !target.path.empty();
    if (is_meant && each.processes.contains(pid)) each.is_late = false;
  }
}

void Breakpoints::note_hit(const perf::Record& hit, sampling::Processes& processes) {
  symbols::AddressSpace& space = processes.space_of(hit.id);
  const auto found = by_event_.find(hit.id.event);
  if (found == by_event_.end()) return;
  Breakpoint& point = *found->second;
  const auto pid = static_cast<pid_t>(hit.id.pid);
  if (!point.processes.contains(pid)) return;
  if (point.is_gone_from(space)) {
    return withdraw(pid, [&](const Breakpoint& each) { return &each == &point; });
  }
  const uint64_t thread_and_cpu = uint64_t{hit.id.tid} << 32 | hit.id.cpu;
  if (point.heard.try_emplace(thread_and_cpu, hit.id.event).first->second != hit.id.event) return;

  values_.assign(point.target.values->definition().value_bytes, std::byte{0});
  if (!point.target.values->fill(hit, values_)) {
    log_.report(point.target.name +
                " shows memory as unreadable: at a breakpoint, only the top of the stack can be "
                "read at the moment of the hit");
  }
  const format::TaskName name = processes.name_of(hit.id);
  log_.add(point.site, hit.id, processes.process_name_of(hit.id), name, values_);
}

void Breakpoints::note_mapping(pid_t pid, const symbols::Mapping& mapping) {
  withdraw(pid, [&](const Breakpoint& each) {
    const Target& target = each.target;
    return !target.path.empty() && target.path != mapping.path && target.address >= mapping.start &&
           target.address < mapping.end;
  });
}

void Breakpoints::note_fork(pid_t parent, pid_t child) {
  for (Breakpoint& each : std::views::values(all_)) {
    if (each.processes.contains(parent)) each.processes.insert(child);
  }
}

void Breakpoints::note_end(pid_t pid) {
  withdraw(pid, [](const Breakpoint& /*each*/) { return true; });
}

void Breakpoints::withdraw(pid_t pid, const std::function<bool(const Breakpoint&)>& is_over) {
  for (auto next = all_.begin(); next != all_.end();) {
    auto& [key, each] = *next++;
    if (!each.processes.contains(pid) || !is_over(each)) continue;
    each.processes.erase(pid);
    if (each.processes.empty()) remove(key);
  }
}

void Breakpoints::remove(uint64_t key) {
  const Breakpoint& point = all_.at(key);
  if (point.is_late) {
    log_.report(
        point.target.name +
        " may have run before its breakpoint was set, as the program did not wait for that");
  }
  for (const uint64_t event : point.events) by_event_.erase(event);
  events_.remove(key);
  all_.erase(key);
}

void Breakpoints::remove_all() {
  while (!all_.empty()) remove(all_.begin()->first);
}

}  // namespace jitprobe::places
