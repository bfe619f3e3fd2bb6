#include "jit/sites/sites.h"

#include <fmt/format.h>

#include <array>
#include <new>

#include "jit/backend/backend.h"
#include "jit/guard/fault_guard.h"
#include "jit/sites/costs.h"
#include "runtime/counters.h"
#include "runtime/tracing.h"

namespace jitprobe {
namespace {

/// Looking for a handler that was installed unseen takes as long as making several sites.
bool is_guard_check_due(uint32_t memory_readers) {
  return memory_readers < 256 || memory_readers % 256 == 0;
}

bool is_count(const LiveSite& site) { return site.shape().definition.kind == ProbeKind::count; }

/// Nothing, once the program has freed or overwritten the site.
std::optional<backend::FoundSite> look_at(SiteNumber number, uintptr_t address, CodeAccess& code) {
  alignas(uint32_t) std::array<uint8_t, JITPROBE_SITE_CAPACITY> room{};
  const std::span bytes = std::span(room).first(site_of(number).size);
  const auto found = code.read(address, bytes) ? backend::find_site(bytes) : std::nullopt;
  return found && found->number == number ? found : std::nullopt;
}

/// The dispatch entry decides. This only saves time, so it is done where it is harmless.
void try_to_bypass(SiteNumber number, CodeAccess& code) {
  LiveSite& site = site_of(number);
  if (site.form != SiteForm::call || site.address == 0) return;
  const auto found = look_at(number, site.address, code);
  const backend::Patch patch = backend::bypass_patch(true);
  site.is_bypassed =
      found && (found->is_bypassed || (CodeAccess::may_borrow(site.address) &&
                                       code.write(site.address + patch.offset, patch.bytes)));
}

}  // namespace

SiteNumber Sites::add(const std::shared_ptr<Description>& description, std::string_view name,
                      std::optional<uint64_t> tag, SiteForm form, size_t size) {
  const Shape& shape = *description->shape->layout;
  if (shape.reads_memory && is_guard_check_due(++memory_readers_)) install_fault_guard();
  if (form != SiteForm::call && !make_shared_counters()) throw std::bad_alloc();
  Name own_name(name);
  const SiteNumber number = table_.allocate(shape.definition.kind);
  LiveSite& site = site_of(number);
  site.description = description.get();
  if (description->sites++ == 0) description->share_of_sites = description;
  site.name = std::move(own_name);
  site.has_tag = tag.has_value();
  site.tag = tag.value_or(0);
  site.form = form;
  site.size = static_cast<uint8_t>(size);
  site.is_on = should_be_on(site);
  ++loose_;
  index_.add(number);
  if (is_count(site)) provide_counter(slot_of(number));
  give_new_id(number, std::nullopt);
  dispatch_entry_of(number).stub.store(site.is_on ? description->shape->stub->index : 0,
                                       std::memory_order_release);
  return number;
}

void Sites::hold(SiteNumber number) {
  if (site_of(number).placements++ == 0) --loose_;
}

void Sites::let_go(SiteNumber number, uintptr_t address) {
  LiveSite& site = site_of(number);
  if (site.address == address) {
    site.address = 0;
    site.is_bypassed = false;
  }
  if (--site.placements == 0) ++loose_;
  free_if_loose(number);
}

void Sites::free_if_loose(SiteNumber number) {
  if (site_of(number).placements > 0) return;
  Description& description = *site_of(number).description;
  if (--description.sites == 0) ended_.push_back(std::move(description.share_of_sites));
  --loose_;
  index_.remove(number);
  retire(dispatch_entry_of(number).id);
  table_.free(number);
}

void Sites::place(SiteNumber number, uintptr_t address, CodeAccess& code) {
  LiveSite& site = site_of(number);
  if (site.address != 0) return;
  site.address = address;
  if (site.was_placed) give_new_id(number, dispatch_entry_of(number).id);
  site.was_placed = true;
  if (!site.is_on) try_to_bypass(number, code);
}

void Sites::stop_bypassing(SiteNumber number, uintptr_t address, CodeAccess& code) {
  const auto found = look_at(number, address, code);
  const backend::Patch patch = backend::bypass_patch(false);
  if (found && found->is_bypassed && !code.write_back(address + patch.offset, patch.bytes)) {
    throw Exception(fmt::format("can't switch '{}' on: the system does not let its code be written",
                                site_of(number).switch_name()));
  }
}

bool Sites::should_be_on(const LiveSite& site) const {
  return rules_.is_on(site.switch_name(), site.shape().definition.kind == ProbeKind::callback);
}

size_t Sites::switch_matching(const std::string& pattern, bool on) {
  rules_.add(pattern, on);
  const std::vector<SiteNumber> matched = index_.matching(pattern);
  CodeAccess code;
  for (const SiteNumber number : matched) set_on(number, should_be_on(site_of(number)), code);
  code.serialize_threads();
  return matched.size();
}

void Sites::set_on(SiteNumber number, bool on, CodeAccess& code) {
  LiveSite& site = site_of(number);
  if (site.is_on == on) return;
  if (site.is_bypassed) stop_bypassing(number, site.address, code);
  site.is_bypassed = false;
  site.is_on = on;
  DispatchEntry& entry = dispatch_entry_of(number);
  entry.stub = on ? site.description->shape->stub->index : 0;
  if (!on) try_to_bypass(number, code);
  if (site.form == SiteForm::call) return;
  for (Recording* recording : tracing::recordings()) {
    hand_over_counter(*recording, number, on ? entry.id.load() : 0);
  }
}

void Sites::give_new_id(SiteNumber number, std::optional<uint32_t> former_id) {
  definition_.id = tracing::reserve_id();
  definition_.former_id = former_id;
  for (Recording* recording : tracing::recordings()) define(*recording, number, definition_);
  dispatch_entry_of(number).id.store(definition_.id, std::memory_order_release);
  if (former_id) retire(*former_id);
}

void Sites::define_all(Recording& recording) {
  table_.for_each([&](SiteNumber number) {
    definition_.id = dispatch_entry_of(number).id;
    definition_.former_id.reset();
    define(recording, number, definition_);
  });
}

/// `definition` comes with its ids.
void Sites::define(Recording& recording, SiteNumber number, SiteOfShape& definition) {
  const LiveSite& site = site_of(number);
  definition.shape = site.description->shape->id;
  definition.name = site.name.view();
  definition.tag = site.has_tag ? std::optional(site.tag) : std::nullopt;
  definition.mark_id = site.description->mark_id;
  definition.texts = site.description->texts;
  definition.counter = is_count(site) ? std::optional(slot_of(number)) : std::nullopt;
  definition.counted_before.reset();
  definition.untraced_cost.reset();
  if (site.form != SiteForm::call) {
    definition.untraced_cost = cost_of_increment(site.form == SiteForm::inline_count);
  }
  // Reading a new counter would only bring its pages in.
  if (is_count(site) && (site.generation > 0 || site.was_placed)) {
    definition.counted_before = recording.counted(slot_of(number));
  }
  encode(definition, encoded_);
  tracing::write(recording, encoded_);
  if (site.form != SiteForm::call && !site.is_on) hand_over_counter(recording, number, 0);
}

void Sites::hand_over_counter(Recording& recording, SiteNumber number, uint32_t site_id) {
  settle_counters();
  encode(CounterHandover{.id = tracing::reserve_id(),
                         .counter = slot_of(number),
                         .site = site_id,
                         .counted_before = recording.counted(slot_of(number))},
         encoded_);
  tracing::write(recording, encoded_);
}

}  // namespace jitprobe
