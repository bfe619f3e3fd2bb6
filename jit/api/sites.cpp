// The functions of the C API that make sites and tell of their code.
#include <jitprobe/adapter.h>
#include <jitprobe/announce.h>

#include <algorithm>
#include <cstring>

#include "jit/api/probe.h"
#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/guard/signal_calls.h"

using namespace jitprobe;

namespace {

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

const std::shared_ptr<Description>& description_of(const jitprobe_probe& probe, Shapes& shapes) {
  if (probe.description) return probe.description;
  const auto& plain = shapes.find(probe.key.bytes(), [&] { return probe.key.to_probe(); });
  if (!probe.mark_id && probe.texts.empty() && !probe.callback && probe.formatters.empty()) {
    return probe.description = plain;
  }
  return probe.description = std::make_shared<Description>(Description{
             .shape = plain->shape,
             .mark_id = probe.mark_id,
             .texts = probe.texts,
             .closures = probe.callback ? std::vector{probe.callback} : probe.formatters});
}

jitprobe_status switch_probes(const char* pattern, bool on, size_t* matched) {
  return with_registry([&](const LockedRegistry& registry) {
    const size_t count = registry->sites.switch_matching(required(pattern, "pattern"), on);
    if (matched != nullptr) *matched = count;
  });
}

}  // namespace

size_t jitprobe_site_size() { return backend::site_size(); }

jitprobe_status jitprobe_check(const jitprobe_probe* probe) {
  if (status_of(probe) != JITPROBE_OK) return JITPROBE_ERROR;
  return guarded([&] {
    Name::check(probe->name);
    lay_out_shape(probe->key.to_probe(), register_model());
  });
}

jitprobe_status jitprobe_emit(const jitprobe_probe* probe, void* buffer, size_t capacity,
                              size_t* size) {
  if (size != nullptr) *size = 0;
  if (status_of(probe) != JITPROBE_OK) return JITPROBE_ERROR;
  size_t needed = 0;
  const jitprobe_status status = with_registry([&](const LockedRegistry& registry) {
    const std::shared_ptr<Description>& description = description_of(*probe, registry->shapes);
    const Shape& shape = *description->shape->layout;
    const size_t inline_size = backend::size_of_inline_count(shape);
    const size_t own_size = inline_size != 0 ? inline_size : backend::site_size();
    needed = size != nullptr ? own_size : backend::site_size();
    if (capacity < needed) {
      throw Exception(
          fmt::format("a site takes {} bytes, and the buffer has {}", needed, capacity));
    }
    const std::span room(static_cast<uint8_t*>(required(buffer, "buffer")), needed);
    const SiteForm form = inline_size != 0 ? SiteForm::inline_count : SiteForm::call;
    const SiteNumber number =
        registry->sites.add(description, probe->name, probe->tag, form, own_size);
    form == SiteForm::call ? backend::write_call(number, room)
                           : backend::write_inline_count(shape, number, room);
  });
  const bool is_too_small = capacity < needed;
  if (size != nullptr && (status == JITPROBE_OK || is_too_small)) *size = needed;
  return is_too_small ? JITPROBE_BUFFER_TOO_SMALL : status;
}

jitprobe_status jitprobe_emit_counter(const jitprobe_probe* probe, uint32_t* site,
                                      uint32_t* offset) {
  if (status_of(probe) != JITPROBE_OK) return JITPROBE_ERROR;
  return with_registry([&](const LockedRegistry& registry) {
    const std::shared_ptr<Description>& description = description_of(*probe, registry->shapes);
    if (!description->shape->layout->is_plain_count()) {
      throw Exception("a compiler's own instructions can only count, and do so at every hit");
    }
    required(offset, "place for the offset");
    *required(site, "place for the site") = 0;
    *site = registry->sites.add(description, probe->name, probe->tag, SiteForm::own_count, 0);
    *offset = slot_of(*site) * sizeof(uint64_t);
  });
}

jitprobe_status jitprobe_locate_counters(int32_t* offset, const void** finder) {
  return guarded([&] {
    const backend::OwnCounters own = backend::locate_own_counters();
    *required(offset, "place for the offset") = own.offset;
    *required(finder, "place for the finder") = own.finder;
  });
}

const void* jitprobe_stand_in_for(const void* function) { return stand_in_for(function); }

jitprobe_status jitprobe_register_code_with(const jitprobe_code* code) {
  return with_registry(
      [&](const LockedRegistry& registry) { registry->code.add(*required(code, "code")); });
}

jitprobe_status jitprobe_register_code(const void* code, size_t size, const char* name) {
  if (name == nullptr) return fail("the code's name is null");
  const jitprobe_code whole{.address = code, .size = size, .name = {name, std::strlen(name)}};
  return jitprobe_register_code_with(&whole);
}

jitprobe_status jitprobe_move_code(const void* from, const void* to) {
  return with_registry([&](const LockedRegistry& registry) {
    registry->code.move(address_of(from), address_of(to));
  });
}

jitprobe_status jitprobe_update_code(const void* code) {
  return with_registry(
      [&](const LockedRegistry& registry) { registry->code.update(address_of(code)); });
}

jitprobe_status jitprobe_release_code(const void* code) {
  return with_registry(
      [&](const LockedRegistry& registry) { registry->code.release(address_of(code)); });
}

jitprobe_status jitprobe_release_range(const void* begin, size_t size) {
  return with_registry([&](const LockedRegistry& registry) {
    const uintptr_t start = address_of(begin);
    registry->code.release_range(start, start + std::min(size, UINTPTR_MAX - start));
  });
}

jitprobe_status jitprobe_announce_code_to(jitprobe_tool tool) {
  return with_registry([&](const LockedRegistry& registry) {
    registry->announcer.start(to_enum(tool, Tool::gdb, "tool"));
  });
}

jitprobe_status jitprobe_enable_probes(const char* pattern, size_t* matched) {
  return switch_probes(pattern, true, matched);
}

jitprobe_status jitprobe_disable_probes(const char* pattern, size_t* matched) {
  return switch_probes(pattern, false, matched);
}
