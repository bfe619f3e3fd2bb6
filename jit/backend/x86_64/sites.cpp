// The bytes that a probe puts into the user's code.
#include "jit/backend/x86_64/sites.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "jit/backend/assembling.h"
#include "jit/backend/backend.h"
#include "jit/backend/x86_64/trampolines.h"
#include "runtime/counters.h"

namespace jitprobe::backend {
namespace {

// One store of one byte turns the first instruction into a jump over the site, so no thread can see
// it half done. The call comes last, so that what it pushes is the probe's pc.
struct [[gnu::packed]] Call {
  std::array<uint8_t, 3> bypass = {0x48, 0x8d, 0x12};                // lea rdx, [rdx]
  std::array<uint8_t, 5> red_zone = {0x48, 0x8d, 0x64, 0x24, 0x80};  // lea rsp, [rsp - 128]
  uint8_t push = 0x68;                                               // push number
  SiteNumber number;
  std::array<uint8_t, 4> call = {0x64, 0xff, 0x14, 0x25};  // call fs:[dispatcher]
  int32_t dispatcher;
};

constexpr size_t kBypassByte = 1;
constexpr std::array<uint8_t, 1> kGoesOn = {0x8d};
constexpr std::array<uint8_t, 1> kJumps = {0xeb};
static_assert(Call{}.bypass[2] == sizeof(Call) - sizeof Call::bypass);

struct [[gnu::packed]] InlineCount {
  std::array<uint8_t, 2> move;  // mov reg, address
  uint64_t address;
  std::array<uint8_t, 5> increment;  // lock inc qword [reg + generation]
  int8_t generation;
};

// Both forms have this opcode, and little other code has.
constexpr uint8_t kGroup5 = 0xff;
constexpr size_t kGroup5InCall = offsetof(Call, call) + 1;
constexpr size_t kGroup5InCount = offsetof(InlineCount, increment) + 2;

constexpr size_t kAnchorSize = 7;

/// No absolute address fits into a site, and an offset from the thread pointer does.
[[gnu::tls_model("initial-exec")]] thread_local constinit auto* dispatcher = &jitprobe_dispatch;

Call call_of(SiteNumber number) {
  return {.number = number, .dispatcher = static_cast<int32_t>(offset_in_thread(dispatcher))};
}

InlineCount count_of(SiteNumber number, uint8_t reg) {
  const auto rex = static_cast<uint8_t>(0x48 | reg >> 3);
  const auto generation = static_cast<int8_t>(generation_of(number));
  return {.move = {rex, static_cast<uint8_t>(0xb8 | (reg & 7))},
          .address = shared_counter(slot_of(number)) - generation,
          .increment = {0xf0, rex, kGroup5, 0x44, static_cast<uint8_t>(0x20 | (reg & 7))},
          .generation = generation};
}

template <typename Form>
std::optional<Form> read(std::span<const uint8_t> code, size_t offset) {
  if (offset > code.size() || code.size() - offset < sizeof(Form)) return std::nullopt;
  Form form;
  std::memcpy(&form, &code[offset], sizeof form);
  return form;
}

template <typename Form>
bool is_same(const Form& left, const Form& right) {
  return std::memcmp(&left, &right, sizeof left) == 0;
}

std::optional<FoundSite> call_at(std::span<const uint8_t> code, size_t offset) {
  std::optional<Call> call = read<Call>(code, offset);
  if (!call) return std::nullopt;
  const bool is_bypassed = call->bypass[kBypassByte] == kJumps[0];
  if (is_bypassed) call->bypass[kBypassByte] = kGoesOn[0];
  if (!is_same(*call, call_of(call->number))) return std::nullopt;
  return FoundSite{offset, sizeof *call, call->number, is_bypassed};
}

std::optional<FoundSite> count_at(std::span<const uint8_t> code, size_t offset) {
  const std::optional<InlineCount> count = read<InlineCount>(code, offset);
  const uint32_t slot = count ? shared_counter_at(count->address + count->generation) : 0;
  if (!count || slot == 0) return std::nullopt;
  const SiteNumber number = site_number(slot, count->generation);
  if (!is_same(*count, count_of(number, (count->move[0] & 1) << 3 | (count->move[1] & 7)))) {
    return std::nullopt;
  }
  return FoundSite{offset, sizeof *count, number, false};
}

}  // namespace

size_t site_size() { return sizeof(Call); }

size_t size_of_inline_count(const Shape& shape) {
  const bool fits = shape.is_plain_count() && shape.flags_are_dead && shape.dead_registers != 0;
  return fits ? sizeof(InlineCount) : 0;
}

void write_call(SiteNumber number, std::span<uint8_t> site) {
  const Call call = call_of(number);
  std::memcpy(site.data(), &call, sizeof call);
}

void write_inline_count(const Shape& shape, SiteNumber number, std::span<uint8_t> site) {
  constexpr std::array<uint8_t, sizeof(Call) - sizeof(InlineCount)> kNop = {0x0f, 0x1f, 0x44, 0, 0};
  const InlineCount count = count_of(number, std::countr_zero(shape.dead_registers));
  std::memcpy(site.data(), &count, sizeof count);
  if (site.size() > sizeof count) std::ranges::copy(kNop, &site[sizeof count]);
}

std::optional<FoundSite> find_site(std::span<const uint8_t> code) {
  for (size_t at = kGroup5InCount; at < code.size(); ++at) {
    const void* opcode = std::memchr(&code[at], kGroup5, code.size() - at);
    if (opcode == nullptr) break;
    at = static_cast<const uint8_t*>(opcode) - code.data();
    const bool may_call = code[at - 1] == Call{}.call[0];
    const auto found =
        may_call ? call_at(code, at - kGroup5InCall) : count_at(code, at - kGroup5InCount);
    if (found) return found;
  }
  return std::nullopt;
}

Patch bypass_patch(bool bypassed) { return {kBypassByte, bypassed ? kJumps : kGoesOn}; }

std::span<const uint8_t> return_instruction() {
  static constexpr std::array<uint8_t, 1> kRet = {0xc3};
  return kRet;
}

Register first_argument() { return {.id = 7}; }

uint64_t stack_pointer_of(const ucontext_t& context) noexcept {
  return context.uc_mcontext.gregs[REG_RSP];
}

uint64_t label_of_anchor(uint64_t pc, uint32_t anchor) {
  const uint64_t end = pc + x86_64::end_of_anchor(anchor);
  int32_t distance = 0;
  std::memcpy(&distance, reinterpret_cast<const void*>(end - sizeof distance), sizeof distance);
  return end + distance;
}

OwnCounters locate_own_counters() {
  return {static_cast<int32_t>(offset_in_thread(own_counters)),
          reinterpret_cast<const void*>(&jitprobe_find_counters)};
}

}  // namespace jitprobe::backend

int32_t jitprobe::x86_64::end_of_anchor(uint32_t anchor) {
  return -static_cast<int32_t>(backend::site_size() + ((anchor - 1) * backend::kAnchorSize));
}
