// All of a trace but its events: processes, threads, sites, code and counts.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "probes/counts.h"
#include "probes/lineage.h"
#include "trace/import/jpt/clock.h"
#include "trace/import/jpt/registered_code.h"
#include "trace/model/sink.h"

namespace jitprobe::trace::jpt {

class Catalog {
 public:
  Catalog(Sink& sink, Health& health, TickClock& clock);

  /// For a trace of version 1, whose ends all close the innermost slice.
  void take_roles_from_names() { takes_roles_from_names_ = true; }
  /// Of the sites so far.
  bool may_need_rehearsal() const { return has_begins_to_place_; }
  bool needs_rehearsal() const { return has_begins_to_place_ && has_cause_to_rehearse_; }
  void announce_sites_to(Sink& sink) const;
  const Process& process_of(uint32_t process) { return *state_of(process).process; }

  /// Only the first call for a process counts.
  void add_process(const format::ProcessIdentity& identity);
  void add_definitions(uint32_t process, std::span<const std::byte> bytes, bool continues);
  bool awaits_rest_of_definition(uint32_t process) const;
  void add_totals(uint32_t process, const CounterTotals& totals);
  const Thread& thread_of(uint32_t process, const format::ThreadRecord& record);

  /// A thread as the kernel knows it. Switches name it before its hits do, if it has any.
  struct Task {
    Thread* thread = nullptr;
    std::optional<uint32_t> cpu;  ///< while it is on one
    bool has_hits = false;
  };
  Task& task_of(const format::SwitchRecord& record);
  void end_task(const format::SwitchRecord& record);

  struct Succession {
    const Thread* from;
    const Thread* to;
    uint32_t cpu;
  };
  /// Makes `thread`, which has hits, the one that its task's switches are about from now on.
  /// Returns whom it replaces on a CPU.
  std::optional<Succession> bind_task(const Thread& thread);

  RegisteredCode& registered_code() { return registered_code_; }
  /// Gives it its index and its generation.
  const Code& add_sampled_code(Code code) {
    return announce(sampled_code_.emplace_back(std::move(code)));
  }

  /// Null if its definition has not come.
  const Site* find_site(uint32_t process, uint32_t id) {
    CachedSite& cached = site_cache_[(id + (process * kCacheStride)) & (site_cache_.size() - 1)];
    if (cached.key != key_of(process, id) || cached.site == nullptr) [[unlikely]] {
      cached = {key_of(process, id), find_uncached_site(process, id)};
    }
    return cached.site;
  }

  /// Announces the counts.
  void finish();

 private:
  using Key = DefinitionKey;

  // Ids are consecutive, so a process's sites do not push each other out of the cache.
  // It grows with their number, and is a power of two.
  static constexpr uint32_t kFirstCacheSize = 1 << 14;
  static constexpr uint32_t kCacheStride = 6311;
  struct CachedSite {
    Key key = 0;
    const Site* site = nullptr;
  };

  struct ProcessState {
    Process* process = nullptr;
  };

  struct LiveProcess {
    Process* process = nullptr;
    bool has_chunks = false;
    bool has_run = false;
  };

  const Code& announce(Code& code);
  void rename(Thread& thread, const format::TaskName& name, bool is_news);

  void define(uint32_t process, SiteDefinition definition, const Site* former = nullptr,
              uint64_t counted_before = 0);
  void define(uint32_t process, const ShapeDefinition& shape);
  void define(uint32_t process, SiteOfShape site);
  void define(uint32_t process, CounterHandover handover);
  void define(uint32_t process, CodeDefinition definition);
  void define(uint32_t process, CodeRelease release);
  void define(uint32_t process, LossReport report);
  void define(uint32_t process, const ProcessDefinition& own) {
    add_process(own.identity(process));
  }
  void define(uint32_t process, const CounterTotals& totals) { add_totals(process, totals); }
  void define(uint32_t process, SettledCount count);
  void define(uint32_t /*process*/, Retirement /*of_no_use_here*/) {}
  void define(uint32_t /*process*/, std::monostate /*unknown*/) {}

  /// Makes one up if its definition is lost.
  ProcessState& state_of(uint32_t process);
  const Site* find_uncached_site(uint32_t process, uint32_t id) const;

  Sink& sink_;
  Health& health_;
  TickClock& clock_;
  std::deque<Process> all_processes_;
  std::deque<Thread> all_threads_;
  std::unordered_map<uint32_t, ProcessState> processes_;
  std::unordered_map<Key, Thread*> threads_;
  std::unordered_map<uint64_t, LiveProcess> processes_by_pid_;
  std::unordered_map<Key, Task> tasks_;  ///< by pid and tid
  std::unordered_map<Key, Site> sites_;
  std::unordered_map<Key, Code> code_;
  std::deque<Code> sampled_code_;
  /// By the index of its process, and its name.
  std::vector<std::unordered_map<std::string_view, uint32_t>> generations_;
  std::unordered_map<Key, SiteDefinition> shapes_;
  std::unordered_map<uint32_t, DefinitionStream> streams_;
  bool takes_roles_from_names_ = false;
  bool has_begins_to_place_ = false;
  bool has_cause_to_rehearse_ = false;
  Lineage lineage_;
  RegisteredCode registered_code_{lineage_};
  Counts counts_;
  std::vector<CachedSite> site_cache_;
};

}  // namespace jitprobe::trace::jpt
