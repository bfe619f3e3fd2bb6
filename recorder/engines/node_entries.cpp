#include "recorder/engines/node_entries.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <jitprobe/probe.h>

#include <algorithm>

#include "recorder/engines/patching.h"
#include "recorder/places/captures.h"

namespace jitprobe::engines {
namespace {

bool set_flags(const char* flags) {
  const auto set = reinterpret_cast<void (*)(const char*)>(
      dlsym(RTLD_DEFAULT, "_ZN2v82V818SetFlagsFromStringEPKc"));
  if (set != nullptr) set(flags);
  return set != nullptr;
}

int major_version() {
  const auto get =
      reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "_ZN2v82V810GetVersionEv"));
  return get != nullptr ? std::stoi(get()) : 0;
}

/// A call that is inlined passes no entry. Baseline code has its frame built by a routine that all
/// functions share, so a call that changes tiers there would count twice. And from V8 13 on, a
/// function that was deoptimized would enter the interpreter by the shared entry, and not its own.
bool keep_all_entries() {
  static const bool kIsSet = set_flags("--no-turbo-inlining --no-maglev-inlining --no-sparkplug") &&
                             (major_version() < 13 || set_flags("--no-reopt-after-lazy-deopts"));
  return kIsSet;
}

bool wants_entry(const Place& place, const CodeName& name) {
  return place.offset == 0 && name.is_of_v8 && place.matches(name);
}

}  // namespace

void compile_asm_js_as_javascript() {
  [[maybe_unused]] static const bool kIsSet = set_flags("--no-validate-asm");
}

bool hold_code_still() {
  static const bool kIsSet = set_flags("--no-compact-code-space");
  return kIsSet;
}

const std::vector<uint8_t>& NodeEntries::site_for(const Place& place, const CodeName& name) {
  std::vector<uint8_t>& site = sites_[{&place, name.function}];
  if (!site.empty()) return site;
  // Files in two folders can have one name.
  const auto [brief, owner] = *function_named_.try_emplace(short_name(name), name.function).first;
  Probe probe = places::probe_for(place);
  probe.name = place.site_name(owner == name.function ? brief : name.function, name.tier);
  return site = emit_probe(std::move(probe));
}

bool NodeEntries::add_new(const CodeName& name, uint64_t address, uint32_t size) {
  const std::scoped_lock lock(mutex_);
  std::vector<uint8_t> sites;
  for (const Place& place : inherited_places()) {
    // By the time that it gets to the tier that is asked for, it could have been inlined.
    if (place.tier != "baseline" &&
        wants_entry(place, {name.kind, name.function, place.tier, name.is_of_v8})) {
      keep_all_entries();
    }
    if (wants_entry(place, name))
      std::ranges::copy(site_for(place, name), std::back_inserter(sites));
  }
  if (sites.empty() || name.tier == "baseline") return false;
  return hold_code_still() && keep_all_entries() &&
         patch_entry(address, size, sites) != Patched::no;
}

void NodeEntries::add_old(const CodeName& name) {
  const std::scoped_lock lock(mutex_);
  for (const Place& place : inherited_places()) {
    if (wants_entry(place, name)) old_.insert(name.function);
  }
}

void NodeEntries::report_old() {
  const std::scoped_lock lock(mutex_);
  if (old_.empty()) return;
  jitprobe_report_loss(
      fmt::format("functions that Node.js had compiled before the program began have no probes "
                  "until they are optimized: {}, such as {}",
                  old_.size(), *old_.rbegin())
          .c_str());
  old_.clear();
}

}  // namespace jitprobe::engines
