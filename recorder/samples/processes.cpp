#include "recorder/samples/processes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "machine.h"
#include "runtime/clock.h"
#include "runtime/procfs.h"

namespace jitprobe::sampling {
namespace {

using symbols::AddressSpace;
using symbols::Announcement;
using symbols::Mapping;

constexpr size_t kMostJitdumps = 16;

std::string map_path(long pid) { return fmt::format("/tmp/perf-{}.map", pid); }

uid_t owner_of(pid_t pid, uid_t otherwise) {
  const std::vector<long> ids = procfs::status_of(pid, "Uid");
  return ids.size() > 1 ? static_cast<uid_t>(ids[1]) : otherwise;
}

}  // namespace

Processes::Processes(std::vector<std::string> engines, const char* log_variable,
                     CodeObserver* observer)
    : engines_(std::move(engines)),
      surroundings_{
          .disassembler = Disassembler(machine::kArchitecture),
          .next_announcement =
              [this](pid_t pid, uint64_t address) { return next_announcement(pid, address); }},
      log_(log_variable),
      observer_(observer) {}

Processes::~Processes() {
  for (const auto& [pid, process] : processes_) {
    remove_files_of(pid, process);
  }
}

void Processes::remove_files_of(pid_t pid, const Process& process) {
  if (!process.runs_engine) return;
  for (const std::string& path : {map_path(pid), fmt::format("/tmp/jit-{}.dump", pid)}) {
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 && process.owns(status.st_uid)) unlink(path.c_str());
  }
}

Processes::Process& Processes::start(pid_t pid, uint64_t since_ns, AddressSpace space) {
  const uint64_t now = monotonic_ns();
  const auto age = static_cast<time_t>((now - std::min(now, since_ns)) / 1'000'000'000);
  return processes_
      .insert_or_assign(pid, Process{std::move(space), time(nullptr) - age - 2, geteuid()})
      .first->second;
}

Processes::Process& Processes::process_of(pid_t pid) {
  if (!processes_.contains(pid)) add_running(pid);
  return processes_.at(pid);
}

void Processes::add_running(pid_t pid) {
  Process& process = start(pid, 0, AddressSpace(pid, surroundings_));
  process.start = procfs::start_of(pid);
  process.first_owner = process.owner = owner_of(pid, process.owner);
  for (const pid_t tid : procfs::threads_of(pid)) {
    process.threads[tid] = format::task_name(procfs::name_of(pid, tid));
  }
  for (const Mapping& mapping : symbols::mappings_of(pid)) add_mapping(pid, mapping);
}

bool Processes::is_owners(int fd, pid_t pid, Process& process) {
  struct stat status{};
  process.owner = owner_of(pid, process.owner);
  const bool is_its = fstat(fd, &status) == 0 && process.owns(status.st_uid);
  if (!is_its) ++unusable_;
  return is_its;
}

void Processes::add_mapping(pid_t pid, const Mapping& mapping) {
  Process& process = process_of(pid);
  process.space.map(mapping);
  if (observer_ != nullptr) observer_->on_mapping(pid, process.space, mapping);
  const std::string_view name = mapping.file_name();
  process.runs_engine |= std::ranges::any_of(
      engines_, [&](const std::string& each) { return name.starts_with(each); });
  // An engine tells of its jitdump by mapping it as code.
  if (!name.starts_with("jit-") || !name.ends_with(".dump") ||
      std::ranges::count(process.dump_paths, mapping.path) > 0 ||
      process.dump_paths.size() == kMostJitdumps) {
    return;
  }
  process.dump_paths.push_back(mapping.path);
  const auto dump = std::make_shared<symbols::Jitdump>(symbols::open_in(pid, mapping.path));
  if (!is_owners(dump->fd(), pid, process)) return;
  read(*process.dumps.emplace_back(dump), pid, 0);
}

void Processes::look_for_map(pid_t pid, Process& process) {
  process.looked_for_map_ns = surroundings_.now_ns;
  // In a container it has another pid. That is asked for only where /tmp is another too.
  struct stat ours{};
  struct stat theirs{};
  std::vector<long> pids = {pid};
  if (stat(fmt::format("/proc/{}/root/tmp", pid).c_str(), &theirs) == 0 &&
      stat("/tmp", &ours) == 0 && (ours.st_ino != theirs.st_ino || ours.st_dev != theirs.st_dev)) {
    pids = procfs::status_of(pid, "NSpid");
  }
  const auto map = std::make_shared<symbols::PerfMap>(
      symbols::open_in(pid, map_path(pids.empty() ? pid : pids.back()), O_NOFOLLOW));
  struct stat status{};
  if (fstat(map->fd(), &status) != 0 || status.st_mtime < process.start) return;
  process.looked_for_map_ns = UINT64_MAX;
  if (is_owners(map->fd(), pid, process)) read(*(process.map = map), pid, process.map_since_ns);
}

void Processes::read(symbols::CodeFile& file, pid_t pid, uint64_t since) {
  symbols::CodeNews news;
  file.read(since, news);
  unusable_ += news.damaged;
  const uint64_t now = monotonic_ns();
  for (Announcement& each : news.announcements) {
    if (pid != 0) each.pid = pid;
    each.monotonic_ns = std::min(each.monotonic_ns, now);
    pending_.emplace_hint(pending_.end(), each.monotonic_ns, std::move(each));
  }
}

// A line of a map has no time. It was written since the last look, and code that it replaces had
// been given up before that.
void Processes::read_announcements() {
  const uint64_t since = std::exchange(surroundings_.now_ns, monotonic_ns());
  read(log_, 0, since);
  for (auto& [pid, process] : processes_) {
    for (const auto& dump : process.dumps) read(*dump, pid, since);
    if (!process.map) continue;
    read(*process.map, pid, since);
    if (struct stat status{}; fstat(process.map->fd(), &status) == 0 && status.st_nlink == 0) {
      process.map.reset();
      process.looked_for_map_ns = 0;
      process.map_since_ns = since;
    }
  }
}

void Processes::look_for_maps() {
  for (auto& [pid, process] : processes_) {
    if (process.looked_for_map_ns < surroundings_.now_ns) look_for_map(pid, process);
  }
}

void Processes::advance_to(uint64_t time) {
  while (!pending_.empty() && pending_.begin()->first <= time) {
    Announcement due = std::move(pending_.extract(pending_.begin()).mapped());
    const auto process = processes_.find(static_cast<pid_t>(due.pid));
    if (process == processes_.end()) continue;
    const uint64_t address = due.routine.symbol.address;
    const bool is_patched = due.is_patched;
    AddressSpace& space = process->second.space;
    space.apply(std::move(due));
    if (observer_ != nullptr) observer_->on_code(process->first, space, address, is_patched);
  }
}

const Announcement* Processes::next_announcement(pid_t pid, uint64_t address) const {
  for (const auto& [time, each] : pending_) {
    if (each.pid == static_cast<uint32_t>(pid) &&
        address - each.routine.symbol.address < each.routine.size) {
      return &each;
    }
  }
  return nullptr;
}

void Processes::add_fork(const perf::Record& record) {
  const auto task = perf::Fields(record.body).take<perf::TaskBody>();
  const format::TaskName name = name_of(record.id);
  const auto pid = static_cast<pid_t>(task.pid);
  if (task.pid != task.parent_pid) {
    const Process& parent = process_of(static_cast<pid_t>(record.id.pid));
    Process& child = start(pid, record.id.monotonic_ns, parent.space.forked_as(pid));
    child.owner = parent.owner;
    child.runs_engine = parent.runs_engine;
    if (observer_ != nullptr) observer_->on_fork(static_cast<pid_t>(record.id.pid), pid);
  }
  process_of(pid).threads[task.tid] = name;
}

void Processes::add_name(const perf::Record& record) {
  perf::Fields fields(record.body);
  const auto task = fields.take<perf::NameBody>();
  const auto pid = static_cast<pid_t>(task.pid);
  if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    const auto former = processes_.find(pid);
    const bool ran_engine = former != processes_.end() && former->second.runs_engine;
    start(pid, record.id.monotonic_ns, AddressSpace(pid, surroundings_)).runs_engine = ran_engine;
    if (observer_ != nullptr) observer_->on_end(pid);
  }
  process_of(pid).threads[task.tid] = format::task_name(fields.text());
}

void Processes::add_exit(const perf::RecordId& id) {
  const auto entry = processes_.find(static_cast<pid_t>(id.pid));
  if (entry == processes_.end()) return;
  Process& process = entry->second;
  process.threads.erase(id.tid);
  if (!process.threads.empty()) return;
  remove_files_of(entry->first, process);
  if (observer_ != nullptr) observer_->on_end(entry->first);
  processes_.erase(entry);
}

void Processes::apply(const perf::Record& record) {
  advance_to(record.id.monotonic_ns);
  if (record.header.type == PERF_RECORD_FORK) add_fork(record);
  if (record.header.type == PERF_RECORD_COMM) add_name(record);
  if (record.header.type == PERF_RECORD_EXIT) add_exit(record.id);
  if (record.header.type == PERF_RECORD_MMAP2) {
    perf::Fields fields(record.body);
    const auto body = fields.take<perf::MappingBody>();
    add_mapping(static_cast<pid_t>(body.pid), {body.address, body.address + body.size, body.offset,
                                               body.inode, std::string(fields.text())});
  }
}

AddressSpace& Processes::space_of(const perf::RecordId& id) {
  const auto pid = static_cast<pid_t>(id.pid);
  Process& process = process_of(pid);
  if (process.looked_for_map_ns < surroundings_.now_ns) look_for_map(pid, process);
  advance_to(id.monotonic_ns);
  return process.space;
}

const format::TaskName& Processes::name_of(const perf::RecordId& id) {
  return process_of(static_cast<pid_t>(id.pid)).threads[id.tid];
}

const format::TaskName& Processes::process_name_of(const perf::RecordId& id) {
  auto& threads = process_of(static_cast<pid_t>(id.pid)).threads;
  return threads[threads.contains(id.pid) ? id.pid : id.tid];
}

}  // namespace jitprobe::sampling
