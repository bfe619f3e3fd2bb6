#include "jit/backend/memory_runs.h"

#include <algorithm>
#include <tuple>

#include "jit/backend/assembling.h"
#include "runtime/known_pages.h"

namespace jitprobe {
namespace {

constexpr uint32_t kLongestInlinePart = 128;
constexpr uint32_t kLongestRun = 1024;

auto place_of(const std::optional<Register>& optional) {
  const Register reg = optional.value_or(Register{.size = 0});
  const Spill spill = reg.spill.value_or(Spill{.base = UINT8_MAX});
  return std::tuple(reg.bank, reg.id, reg.size, spill.base, spill.offset);
}

/// All but the offset.
auto origin_of(const Address& address) {
  return std::tuple(place_of(address.base), place_of(address.index), address.scale,
                    address.signed_index, address.anchor);
}

/// `next` has one part, and does not start before `run`.
bool try_to_join(MemoryRun& run, const MemoryRun& next) {
  const uint64_t from = static_cast<uint64_t>(next.start.offset) - run.start.offset;
  if (!run.is_inline() || !next.is_inline() || is_narrow(run.start) ||
      origin_of(run.start) != origin_of(next.start) || from > kLongestRun - next.size) {
    return false;
  }
  run.parts.push_back({static_cast<uint32_t>(from), next.parts[0].to, next.size});
  run.size = std::max(run.size, run.parts.back().from + next.size);
  return true;
}

}  // namespace

bool MemoryRun::is_inline() const {
  return !is_string && parts[0].size > 0 && parts[0].size <= kLongestInlinePart;
}

uint64_t MemoryRun::careful_copy() const {
  return address_of(is_string ? &fill_string : &fill_memory);
}

std::vector<MemoryRun> memory_runs(std::span<const Capture> captures) {
  std::vector<MemoryRun> single;
  for (const auto& [field, reg, address, size, offset] : captures) {
    if (!address) continue;
    single.push_back({*address, size, field->kind == FieldKind::c_string, {{0, offset, size}}});
  }
  std::ranges::stable_sort(single, {}, [](const MemoryRun& run) {
    return std::pair(origin_of(run.start), run.start.offset);
  });
  std::vector<MemoryRun> runs;
  for (MemoryRun& next : single) {
    if (runs.empty() || !try_to_join(runs.back(), next)) runs.push_back(std::move(next));
  }
  return runs;
}

MemoryRun memory_run(const Address& address, uint32_t size) {
  return {address, size, false, {{0, 0, size}}};
}

}  // namespace jitprobe
