// The state that trampolines.S saves, and a callback's view of it.
#include <algorithm>
#include <array>

#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/backend/x86_64/cpu.h"
#include "jit/backend/x86_64/layout.h"
#include "jit/callbacks/hit.h"
#include "jit/callbacks/sanitizer_stack.h"
#include "runtime/lanes.h"

struct jitprobe_context {  // NOLINT(readability-identifier-naming)
  std::array<uint64_t, 32> gprs;
  uint64_t pc;
  uint64_t flags;
  uint32_t mxcsr;
  uint32_t vector_size;  ///< how much of registers 0 to 15 is saved: the rest of them is zero
  jitprobe::Lane* lane;
  jitprobe::SiteNumber number;
  alignas(64) std::array<uint64_t, 8> masks;
  std::array<std::array<std::byte, 64>, 32> vectors;
  std::array<std::byte, 512> x87;
};

namespace jitprobe::backend {
namespace {

using State = jitprobe_context;
using x86_64::cpu;
using x86_64::Cpu;

static_assert(offsetof(State, gprs) == STATE_GPRS && offsetof(State, pc) == STATE_PC &&
              offsetof(State, flags) == STATE_FLAGS && offsetof(State, mxcsr) == STATE_MXCSR &&
              offsetof(State, vector_size) == STATE_VECTOR_SIZE &&
              offsetof(State, lane) == STATE_LANE && offsetof(State, number) == STATE_NUMBER &&
              offsetof(State, masks) == STATE_MASKS && offsetof(State, vectors) == STATE_VECTORS &&
              offsetof(State, x87) == STATE_X87 && sizeof(State) == STATE_SIZE);
static_assert(offsetof(Lane, user) == LANE_USER && offsetof(Lane, stack_top) == LANE_STACK_TOP &&
              offsetof(Lane, callback_mark) == LANE_CALLBACK_MARK);
static_assert(offsetof(Cpu, vector_size) == CPU_VECTOR_SIZE &&
              offsetof(Cpu, has_lahf) == CPU_HAS_LAHF &&
              offsetof(Cpu, has_xgetbv1) == CPU_HAS_XGETBV1 &&
              offsetof(Cpu, has_apx) == CPU_HAS_APX);

// Loading any other bit into MXCSR would fault.
constexpr uint32_t kMxcsrBits = 0xffff;

void* saved_vector(State& state, uint32_t id, size_t size) {
  const uint32_t widest = cpu().vector_size;
  if (id >= (widest == 64 ? 32 : 16) || size > widest) throw no_vector_register(id, size);
  if (id < 16 && size > state.vector_size) {
    for (auto& reg : std::span(state.vectors).first(16)) {
      std::fill(reg.begin() + state.vector_size, reg.end(), std::byte{0});
    }
    state.vector_size = widest;
  }
  return state.vectors[id].data();
}

}  // namespace

void* saved_register(State& context, RegisterBank bank, uint32_t id, size_t size) {
  switch (bank) {
    case RegisterBank::general:
      if (id >= (cpu().has_apx ? 32 : 16)) throw no_general_register(id);
      return &context.gprs[id];
    case RegisterBank::general_high_byte:
      if (id >= 4) throw no_general_register(id);
      return reinterpret_cast<std::byte*>(&context.gprs[id]) + 1;
    case RegisterBank::vector: return saved_vector(context, id, size);
    case RegisterBank::mask:
      if (id >= context.masks.size() || cpu().vector_size < 64) throw no_mask_register(id);
      return &context.masks[id];
    case RegisterBank::flags:
      if (id > 1) throw no_flags_register(id);
      return id == 0 ? static_cast<void*>(&context.flags) : &context.mxcsr;
    case RegisterBank::pc: break;
  }
  return &context.pc;
}

SiteNumber site_of_context(const State& context) { return context.number; }

extern "C" void jitprobe_run_callback(State& state) {
  const SanitizerStack stack(state.lane->stack_top);
  handle_hit(state.number, state);
  state.mxcsr &= kMxcsrBits;
}

}  // namespace jitprobe::backend
