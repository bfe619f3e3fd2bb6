// All sites and registered code of the process: the functions of <jitprobe/probe.h> and
// <jitprobe/announce.h>.
#include <jitprobe/announce.h>
#include <jitprobe/probe.h>

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "jit/announce/announcer.h"
#include "jit/backend.h"
#include "jit/fault_guard.h"
#include "jit/forks.h"
#include "jit/live_site.h"
#include "jit/registers.h"
#include "jit/switch_rules.h"
#include "runtime/lanes.h"
#include "runtime/recorder.h"

namespace jitprobe {
namespace {

constexpr size_t kLargestCode = size_t{1} << 30;
constexpr uint32_t kMaxCounters = kMaxCounterChunks * format::kCountersPerChunk;

/// Sites that have ended. The caller destroys them once it has unlocked the registry.
using EndedSites = std::vector<std::unique_ptr<Site>>;

CodeDefinition describe_stub(const StubMemory& stub, const Site& site) {
  return {.name = fmt::format("probe:{}", site.switch_name()),
          .address = stub.address(),
          .bytes = {reinterpret_cast<const char*>(stub.address()), stub.size()}};
}

class Registry {
 public:
  std::mutex mutex;
  announce::Announcer announcer{[this](const auto& visit) { for_all_code(visit); }};

  backend::Bytes add_site(std::unique_ptr<Site> site) {
    SiteDefinition& definition = site->definition;
    if (definition.kind == ProbeKind::count) {
      if (next_counter_ == kMaxCounters) {
        throw Exception(fmt::format("a process can make at most {} count probes", kMaxCounters));
      }
      definition.counter = next_counter_++;
    }
    definition.id = recorder::reserve_id();
    const bool on = rules_.is_on(*site);
    LiveSite live(std::move(site), on);
    recorder::define(definition.id, encode(definition));
    const uintptr_t stub = live.stub().address();
    const LiveSite& added = sites_.emplace(stub, std::move(live)).first->second;
    announce_stub(added.stub(), added.site());
    return backend::portable_site(stub);
  }

  void add_code(std::span<const uint8_t> bytes, std::string_view name,
                std::span<const SourceLine> lines, EndedSites& ended) {
    const auto start = reinterpret_cast<uintptr_t>(bytes.data());
    const uintptr_t end = start + bytes.size();
    forget_overlapping_code(start, end);
    place_sites(bytes, ended);

    CodeDefinition code{.id = recorder::reserve_id(),
                        .name = std::string(name),
                        .address = start,
                        .bytes = {bytes.begin(), bytes.end()},
                        .load_ticks = recorder::now(),
                        .lines = {lines.begin(), lines.end()}};
    for (auto it = placements_.lower_bound(start);
         it != placements_.end() && it->first + backend::site_size() <= end; ++it) {
      it->second.owner = start;
      code.sites.push_back({.site = it->second.site().site().definition.id,
                            .offset = static_cast<uint32_t>(it->first - start),
                            .size = static_cast<uint32_t>(backend::site_size())});
    }
    recorder::define(code.id, encode(code));
    code_.emplace(start, Code{.id = code.id, .end = end});
    if (announcer.is_on()) announcer.add(std::move(code));
  }

  void release_code(uintptr_t start, EndedSites& ended) {
    uintptr_t end = start;
    if (const auto remains = remains_.extract(start)) end = remains.mapped();
    if (const auto code = code_.find(start); code != code_.end()) {
      end = std::max(end, code->second.end);
      forget(code);
    }
    remove_placements(start, end, ended,
                      [&](const Placement& placement) { return placement.owner == start; });
  }

  size_t switch_sites(std::string_view pattern, bool on) {
    rules_.add(pattern, on);
    const std::string text(pattern);
    size_t matched = 0;
    for (auto& [stub, live] : sites_) {
      if (!SwitchRules::matches(text, live.site())) continue;
      ++matched;
      live.set_on(rules_.is_on(live.site()));
    }
    const CodeAccess access;
    for (auto& [address, placement] : placements_) {
      if (SwitchRules::matches(text, placement.site().site())) placement.follow_site(access);
    }
    backend::publish_patches();
    return matched;
  }

 private:
  struct Code {
    uint32_t id;
    uintptr_t end;
  };
  using CodeMap = std::map<uintptr_t, Code>;

  void for_all_code(const announce::Announcer::Visit& visit) const {
    for (const auto& [stub, live] : sites_) visit(describe_stub(live.stub(), live.site()));
    for (const auto& [address, placement] : placements_) {
      if (const auto& stub = placement.direct_stub()) {
        visit(describe_stub(*stub, placement.site().site()));
      }
    }
    for (const auto& [start, code] : code_) {
      visit(std::get<CodeDefinition>(decode_definition(recorder::definition(code.id))));
    }
  }

  void announce_stub(const StubMemory& stub, const Site& site) {
    if (announcer.is_on()) announcer.add(describe_stub(stub, site));
  }

  CodeMap::iterator forget(CodeMap::iterator code) {
    announcer.remove(code->first);
    recorder::write_once(encode(CodeRelease{.code = code->second.id, .ticks = recorder::now()}));
    recorder::forget(code->second.id);
    return code_.erase(code);
  }

  /// Its sites stay, since those that were not overwritten may still run.
  void forget_overlapping_code(uintptr_t start, uintptr_t end) {
    auto code = code_.lower_bound(start);
    if (code != code_.begin() && std::prev(code)->second.end > start) --code;
    while (code != code_.end() && code->first < end) {
      if (has_placements(code->first, start) || has_placements(reach_back(end), code->second.end)) {
        remains_[code->first] = std::max(remains_[code->first], code->second.end);
      }
      code = forget(code);
    }
  }

  /// The lowest address of a site that can include `address`.
  static uintptr_t reach_back(uintptr_t address) { return address - backend::site_size() + 1; }

  bool has_placements(uintptr_t start, uintptr_t end) const {
    const auto first = placements_.lower_bound(start);
    return first != placements_.end() && first->first < end;
  }

  void place_sites(std::span<const uint8_t> bytes, EndedSites& ended) {
    const auto start = reinterpret_cast<uintptr_t>(bytes.data());
    const uintptr_t end = start + bytes.size();
    std::vector<std::pair<uintptr_t, LiveSite*>> found;
    for (const auto [offset, stub] : backend::find_portable_sites(bytes)) {
      if (const auto site = sites_.find(stub); site != sites_.end()) {
        ++site->second.placements;  // Early, so that it outlives a placement that it replaces.
        found.emplace_back(start + offset, &site->second);
      }
    }
    if (found.empty() && !has_placements(reach_back(start), end)) return;

    const CodeAccess access;
    remove_placements(reach_back(start), end, ended, [&](const Placement& placement) {
      return access.is_usable() && !placement.is_intact(access);
    });
    for (const auto& [address, site] : found) {
      remove_placements(address, address + 1, ended, [](const Placement&) { return true; });
      const Placement& placed =
          placements_.try_emplace(address, *site, address, access).first->second;
      if (const auto& stub = placed.direct_stub()) announce_stub(*stub, site->site());
    }
  }

  void remove_placements(uintptr_t start, uintptr_t end, EndedSites& ended, auto should_remove) {
    for (auto it = placements_.lower_bound(start); it != placements_.end() && it->first < end;) {
      if (!should_remove(it->second)) {
        ++it;
        continue;
      }
      LiveSite& live = it->second.site();
      if (const auto& stub = it->second.direct_stub()) announcer.remove(stub->address());
      it = placements_.erase(it);
      if (--live.placements > 0) continue;
      recorder::forget(live.site().definition.id);
      ended.push_back(live.take_site());
      announcer.remove(live.stub().address());
      sites_.erase(live.stub().address());
    }
  }

  std::unordered_map<uintptr_t, LiveSite> sites_;  // by the address of the portable stub
  std::map<uintptr_t, Placement> placements_;
  CodeMap code_;
  std::map<uintptr_t, uintptr_t> remains_;  // start to end of overlapped code that still has sites
  SwitchRules rules_;
  uint32_t next_counter_ = 0;
};

/// Never destroyed: threads may run probes while the process exits.
Registry& registry() {
  static Registry* const instance = [] {
    recorder::clock();  // Its lock is taken second, so its fork handlers must be installed first.
    auto* made = new Registry;
    made->announcer.start_from_environment();
    const auto after_fork = [] {
      note_fork();
      registry().mutex.unlock();
    };
    pthread_atfork([] { registry().mutex.lock(); }, after_fork, after_fork);
    return made;
  }();
  return *instance;
}

size_t switch_sites(std::string_view pattern, bool on) {
  const std::scoped_lock lock(registry().mutex);
  return registry().switch_sites(pattern, on);
}

}  // namespace

std::vector<uint8_t> emit_probe(Probe probe) {
  std::unique_ptr<Site> site = lay_out_site(std::move(probe), register_model());
  const std::scoped_lock lock(registry().mutex);
  if (site->stub_reads_memory()) install_fault_guard();
  return registry().add_site(std::move(site));
}

void check_probe(Probe probe) { lay_out_site(std::move(probe), register_model()); }

void register_code(const void* code, size_t size, std::string_view name,
                   std::span<const SourceLine> lines) {
  if (code == nullptr || size == 0 || size > kLargestCode) {
    throw Exception(
        fmt::format("can't register '{}': code has an address and 1 to {} bytes, not {}", name,
                    kLargestCode, size));
  }
  EndedSites ended;
  const std::scoped_lock lock(registry().mutex);
  registry().add_code({static_cast<const uint8_t*>(code), size}, name, lines, ended);
}

void release_code(const void* code) {
  EndedSites ended;
  const std::scoped_lock lock(registry().mutex);
  registry().release_code(reinterpret_cast<uintptr_t>(code), ended);
}

void announce_code_to(Tool tool) {
  const std::scoped_lock lock(registry().mutex);
  registry().announcer.start(tool);
}

size_t enable_probes(std::string_view pattern) { return switch_sites(pattern, true); }
size_t disable_probes(std::string_view pattern) { return switch_sites(pattern, false); }

}  // namespace jitprobe
