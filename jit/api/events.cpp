// What stands behind <jitprobe/events.h>: each event is a function of one site.
#include <jitprobe/events.h>
#include <jitprobe/probe.h>

#include <cerrno>
#include <deque>

#include "jit/api/status.h"
#include "jit/backend/backend.h"

using namespace jitprobe;

namespace {

constexpr uint32_t kNever = 0;

struct Function {
  jitprobe_recording_code code = nullptr;
  const uint32_t* is_on = &kNever;
};

/// It is never freed, as a thread may run it while its library is unloaded.
Function function_for(Probe probe) {
  probe.clobbers.push_back({.bank = RegisterBank::flags});
  std::vector<uint8_t> code = emit_probe(std::move(probe));
  const SiteNumber number = backend::find_site(code).value_or(backend::FoundSite{}).number;
  std::ranges::copy(backend::return_instruction(), std::back_inserter(code));
  const LockedRegistry registry;
  static auto* const kept = new std::deque<StubMemory>;
  return {reinterpret_cast<jitprobe_recording_code>(kept->emplace_back(code).address()),
          reinterpret_cast<const uint32_t*>(&dispatch_entry_of(number).stub)};
}

/// Its argument points to the values.
std::vector<Item> items_for(const char* const* texts, const char* are_real) {
  std::vector<Item> items;
  for (int i = 0; texts[i] != nullptr; ++i) {
    const Spill place = {backend::first_argument().id, i * 8};
    const Register real = {.bank = RegisterBank::vector, .size = 16, .spill = place};
    items.push_back({.kind = ItemKind::value,
                     .text = texts[i],
                     .reg = are_real[i] != 0 ? real : Register{.spill = place}});
  }
  return items;
}

}  // namespace

const uint32_t* jitprobe_define_event(jitprobe_event* event, int is_scope, const char* name,
                                      const char* const* texts, const char* are_real) {
  const int error = errno;
  const Uncancellable uncancellable;
  Function first;
  Function end;
  const jitprobe_status status = guarded([&] {
    if (is_scope != 0) end = function_for({.kind = ProbeKind::end, .name = name});
    first = function_for({.kind = is_scope != 0 ? ProbeKind::begin : ProbeKind::snapshot,
                          .name = name,
                          .items = items_for(texts, are_real)});
  });
  if (status != JITPROBE_OK) {
    guarded([&] {
      jitprobe_report_loss(
          fmt::format("the event '{}' is off: {}", name, jitprobe_error_message()).c_str());
    });
  }
  // Of threads that come here at once, the first has its way.
  with_registry([&](const LockedRegistry& /*registry*/) {
    if (event->is_on != nullptr) return;
    event->record = first.code;
    event->end = end.code;
    __atomic_store_n(&event->is_on, first.is_on, __ATOMIC_RELEASE);
  });
  errno = error;
  return event->is_on != nullptr ? event->is_on : &kNever;
}
