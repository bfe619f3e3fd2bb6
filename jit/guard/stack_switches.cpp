#include "jit/guard/stack_switches.h"

#include <array>
#include <atomic>

#include "jit/backend/backend.h"
#include "jit/guard/signal_calls.h"
#include "runtime/lanes.h"
#include "runtime/tracing.h"

namespace jitprobe {
namespace {

constinit std::atomic<uint32_t> site_id;

std::string definition_of(uint32_t id) {
  const auto key = [](const char* name, uint32_t offset) {
    return Field{.kind = FieldKind::integer,
                 .text = name,
                 .offset = offset,
                 .size = 8,
                 .role = ItemRole::key};
  };
  return encode(SiteDefinition{.id = id,
                               .kind = ProbeKind::mark,
                               .name = "swapcontext",
                               .fields = {key("from", 0), key("to", 8)},
                               .value_bytes = 16,
                               .role = SiteRole::stack_switch});
}

}  // namespace

void watch_stack_switches() {
  if (site_id != 0) return;
  take_signal_calls();
  const uint32_t id = tracing::reserve_id();
  tracing::write(definition_of(id));
  site_id = id;
}

void define_stack_switches(Recording& recording) {
  if (site_id != 0) tracing::write(recording, definition_of(site_id));
}

void note_stack_switch(uint64_t from, const ucontext_t* to) noexcept {
  if (site_id == 0 || active_recording == nullptr || to == nullptr) return;
  const std::array<uint64_t, 2> keys = {from, backend::stack_pointer_of(*to)};
  write_record(site_id, true, std::as_bytes(std::span(keys)));
}

}  // namespace jitprobe
