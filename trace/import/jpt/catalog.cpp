#include "trace/import/jpt/catalog.h"

#include <utility>

#include "runtime/mark_names.h"
#include "trace/import/importer.h"
#include "trace/model/by_index.h"
#include "trace/model/labels.h"
#include "trace/model/slices/slicer.h"

namespace jitprobe::trace::jpt {
namespace {

using format::text_of;

uint32_t next_index(const auto& things) { return static_cast<uint32_t>(things.size()); }

void take_role_from_names(SiteDefinition& site) {
  site.role = site.kind == ProbeKind::mark ? mark_names::role_of(site.name) : SiteRole::plain;
  if (site.kind == ProbeKind::end) site.role = SiteRole::innermost;
  if (site.kind != ProbeKind::begin && site.kind != ProbeKind::end &&
      site.role != SiteRole::landing) {
    return;
  }
  for (Field& field : site.fields.edit()) {
    if (field.kind == FieldKind::integer && field.size == 8 && field.text == "frame") {
      field.role = ItemRole::frame;
    }
  }
}

}  // namespace

Catalog::Catalog(Sink& sink, Health& health, TickClock& clock)
    : sink_(sink), health_(health), clock_(clock), site_cache_(kFirstCacheSize) {}

void Catalog::add_process(const format::ProcessIdentity& identity) {
  if (!lineage_.add(identity)) return;
  registered_code_.add_process(identity);
  LiveProcess& live = processes_by_pid_[identity.pid];
  Process* process = live.process;
  if (process == nullptr || live.has_chunks) {
    process = &all_processes_.emplace_back(Process{next_index(all_processes_), identity.pid});
  }
  if (!live.has_chunks) live = {process, true, live.has_run};
  process->name = text_of(identity.name);
  processes_[identity.process] = {.process = process};
  sink_.on_process(*process);
}

Catalog::ProcessState& Catalog::state_of(uint32_t process) {
  add_process({.process = process});
  return processes_[process];
}

const Thread& Catalog::thread_of(uint32_t process, const format::ThreadRecord& record) {
  Thread*& thread = threads_[key_of(process, record.tid)];
  const bool is_new = thread == nullptr;
  if (is_new) {
    Process* owner = state_of(process).process;
    processes_by_pid_[owner->pid] = {owner, true, true};
    const auto task = tasks_.find(key_of(static_cast<uint32_t>(owner->pid), record.tid));
    thread = task != tasks_.end() && !task->second.has_hits
                 ? task->second.thread
                 : &all_threads_.emplace_back(Thread{next_index(all_threads_), owner, record.tid});
    thread->process = owner;
  }
  rename(*thread, record.name, is_new);
  return *thread;
}

void Catalog::rename(Thread& thread, const format::TaskName& name, bool is_news) {
  if (!is_news && thread.name == text_of(name)) return;
  thread.name = text_of(name);
  sink_.on_thread(thread);
}

Catalog::Task& Catalog::task_of(const format::SwitchRecord& record) {
  LiveProcess& live = processes_by_pid_[record.pid];
  // A pid that is given out again is another process.
  if (record.kind == format::SwitchKind::created && record.tid == record.pid && live.has_run) {
    live = {};
  }
  live.has_run = true;
  const bool is_new_process = live.process == nullptr;
  if (is_new_process) {
    live.process = &all_processes_.emplace_back(Process{next_index(all_processes_), record.pid});
  }
  const bool names_process = !live.has_chunks && record.tid == record.pid;
  if (is_new_process || (names_process && live.process->name != text_of(record.name))) {
    live.process->name = text_of(record.name);
    sink_.on_process(*live.process);
  }
  Task& task = tasks_[key_of(record.pid, record.tid)];
  const bool is_new = task.thread == nullptr;
  if (is_new) {
    task.thread =
        &all_threads_.emplace_back(Thread{next_index(all_threads_), live.process, record.tid});
  }
  rename(*task.thread, record.name, is_new);
  return task;
}

void Catalog::end_task(const format::SwitchRecord& record) {
  tasks_.erase(key_of(record.pid, record.tid));
}

std::optional<Catalog::Succession> Catalog::bind_task(const Thread& thread) {
  const auto pid = static_cast<uint32_t>(thread.process->pid);
  Task& task = tasks_[key_of(pid, static_cast<uint32_t>(thread.tid))];
  const Thread* before = std::exchange(task.thread, &all_threads_[thread.index]);
  task.has_hits = true;
  if (before == &thread || !task.cpu) return std::nullopt;
  return Succession{before, &thread, *task.cpu};
}

void Catalog::add_definitions(uint32_t process, std::span<const std::byte> bytes, bool continues) {
  const auto visit = [&](std::string_view each) {
    Definition definition;
    try {
      definition = decode_definition(each);
    } catch (const Exception&) {
      ++health_[Stat::damaged_definitions];
    }
    std::visit([&](auto& decoded) { define(process, std::move(decoded)); }, definition);
  };
  if (!streams_[process].add(as_text(bytes), continues, visit) &&
      health_[Stat::dropped_definitions] == 0) {
    ++health_[Stat::damaged_definitions];
  }
}

bool Catalog::awaits_rest_of_definition(uint32_t process) const {
  const auto stream = streams_.find(process);
  return stream != streams_.end() && !stream->second.unfinished().empty();
}

void Catalog::add_totals(uint32_t process, const CounterTotals& totals) {
  state_of(process);
  totals.visit([&](uint32_t counter, uint64_t hits) { counts_.add_hits(process, counter, hits); });
}

void Catalog::define(uint32_t process, SettledCount count) {
  state_of(process);
  counts_.add_share(process, key_of(count.site_process, count.site), count.hits);
}

void Catalog::define(uint32_t process, SiteDefinition definition, const Site* former,
                     uint64_t counted_before) {
  if (definition.kind == ProbeKind::mark && definition.name.empty()) {
    definition.name = default_mark_name(definition.mark_id);
  }
  if (takes_roles_from_names_) {
    if (definition.role == SiteRole::unstated) take_role_from_names(definition);
  } else {
    has_begins_to_place_ |= may_be_placed(definition);
    has_cause_to_rehearse_ |= trace::needs_rehearsal(definition);
  }
  const Key key = key_of(process, definition.id);
  const auto [entry, is_new] = sites_.try_emplace(
      key, Site{next_index(sites_), state_of(process).process, std::move(definition)});
  if (!is_new) return;
  Site& site = entry->second;
  site.first = former != nullptr && former->first != nullptr ? former->first : former;
  if (sites_.size() > site_cache_.size() / 2) site_cache_.assign(2 * site_cache_.size(), {});
  if (site.definition.role == SiteRole::loss) {
    define(process, LossReport{std::string(mark_names::subject_of(site.definition.name))});
  }
  if (site.definition.kind == ProbeKind::count) {
    counts_.begin_turn(process, {site.definition.id, site.definition.counter, key, counted_before});
  }
  sink_.on_site(site);
}

void Catalog::define(uint32_t process, const ShapeDefinition& shape) {
  shapes_.try_emplace(key_of(process, shape.common.id), shape.common);
}

void Catalog::define(uint32_t process, SiteOfShape site) {
  const auto shape = shapes_.find(lineage_.find(process, site.shape));
  if (shape == shapes_.end()) {
    ++health_[Stat::damaged_definitions];
    return;
  }
  const Site* former = site.former_id ? find_uncached_site(process, *site.former_id) : nullptr;
  if (former != nullptr && former->definition.fields.begin() != shape->second.fields.begin())
    former = nullptr;
  const uint64_t counted_before = site.counted_before.value_or(0);
  define(process, whole_definition(shape->second, std::move(site)), former, counted_before);
}

void Catalog::define(uint32_t process, CounterHandover handover) {
  const Key site = handover.site == 0 ? 0 : lineage_.find(process, handover.site);
  counts_.begin_turn(process, {handover.id, handover.counter, site, handover.counted_before});
}

void Catalog::define(uint32_t process, CodeDefinition definition) {
  Code code = {.process = state_of(process).process,
               .name = std::move(definition.name),
               .address = definition.address,
               .bytes = std::move(definition.bytes),
               .load_time = clock_.time_of(definition.load_ticks),
               .lines = std::move(definition.lines)};
  for (const SitePlacement& placement : definition.sites) {
    if (const Site* site = find_uncached_site(process, placement.site)) {
      code.sites.push_back({site, placement.offset, placement.size});
    }
  }
  const auto [entry, is_new] = code_.try_emplace(key_of(process, definition.id), std::move(code));
  if (is_new) registered_code_.add(process, definition.id, announce(entry->second));
}

const Code& Catalog::announce(Code& code) {
  code.index = next_index(code_) + next_index(sampled_code_) - 1;
  code.generation = ++element(generations_, code.process->index)[code.name];
  sink_.on_code(code);
  return code;
}

void Catalog::define(uint32_t process, CodeRelease release) {
  const auto entry = code_.find(lineage_.find(process, release.code));
  if (entry == code_.end()) return;
  const int64_t time = clock_.time_of(release.ticks);
  registered_code_.release(process, entry->second, time);
  sink_.on_code_release(entry->second, *state_of(process).process, time);
}

void Catalog::define(uint32_t /*process*/, LossReport report) {
  std::vector<std::string>& reports = health_.loss_reports;
  if (reports.empty() || reports.back() != report.reason) {
    reports.push_back(std::move(report.reason));
  }
}

const Site* Catalog::find_uncached_site(uint32_t process, uint32_t id) const {
  const auto entry = sites_.find(lineage_.find(process, id));
  return entry == sites_.end() ? nullptr : &entry->second;
}

void Catalog::announce_sites_to(Sink& sink) const {
  for (const auto& [key, site] : sites_) sink.on_site(site);
}

void Catalog::finish() {
  health_[Stat::undefined_counters] +=
      counts_.share_out(lineage_, [&](Key key, uint32_t process, uint64_t hits) {
        const auto site = sites_.find(key);
        if (site == sites_.end()) {
          ++health_[Stat::undefined_counters];
        } else {
          sink_.on_count(site->second, *state_of(process).process, hits);
        }
      });
  // Either of these explains a definition that lacks its end.
  if (health_[Stat::missing_bytes] > 0 || health_[Stat::dropped_definitions] > 0) return;
  for (const auto& [number, stream] : streams_) {
    if (!stream.unfinished().empty()) ++health_[Stat::damaged_definitions];
  }
}

}  // namespace jitprobe::trace::jpt
