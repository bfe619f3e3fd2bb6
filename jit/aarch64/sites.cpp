// The 28 bytes that a probe puts into the user's code.
//
// A switch is one instruction, a B or a NOP. The architecture lets either replace the other while
// other threads run it.
#include "jit/aarch64/sites.h"

#include <linux/membarrier.h>

#include <array>
#include <cstring>

#include "jit/backend.h"
#include "runtime/hit_safe.h"

namespace jitprobe::backend {
namespace {

using namespace aarch64;

constexpr uint32_t kNop = 0xd503'201f;

struct [[gnu::packed]] PortableSite {
  uint32_t save = 0xf81f'0ffe;  // str x30, [sp, -16]!
  uint32_t load = 0x5800'005e;  // ldr x30, entry
  uint32_t skip = 0x1400'0003;  // b call
  uint64_t entry = 0;
  uint32_t call = 0xd63f'03c0;     // blr x30
  uint32_t restore = 0xf841'07fe;  // ldr x30, [sp], 16

  bool operator==(const PortableSite&) const = default;
};

Bytes bytes_of(const auto& value) {
  const auto* start = reinterpret_cast<const uint8_t*>(&value);
  return {start, start + sizeof value};
}

uint32_t branch(uintptr_t from, uintptr_t to) {
  return 0x1400'0000 | (static_cast<uint32_t>((to - from) / kInstructionSize) & 0x03ff'ffff);
}

uint32_t site_switch(uintptr_t site, uintptr_t stub, bool on) {
  return on ? branch(site, stub + kStubEntry) : kNop;
}

}  // namespace

size_t site_size() { return sizeof(PortableSite); }

uintptr_t direct_reach() { return 127 << 20; }

Bytes portable_site(uintptr_t stub) { return bytes_of(PortableSite{.entry = stub + kStubEntry}); }

Bytes direct_site(uintptr_t site, uintptr_t stub, bool on) {
  std::array<uint32_t, sizeof(PortableSite) / kInstructionSize> instructions{};
  instructions.fill(kNop);
  instructions[0] = site_switch(site, stub, on);
  return bytes_of(instructions);
}

std::vector<FoundSite> find_portable_sites(std::span<const uint8_t> code) {
  std::vector<FoundSite> found;
  const size_t first = -reinterpret_cast<uintptr_t>(code.data()) % kInstructionSize;
  for (size_t offset = first; offset + site_size() <= code.size(); offset += kInstructionSize) {
    PortableSite site;
    std::memcpy(&site, &code[offset], sizeof site);
    if (site == PortableSite{.entry = site.entry}) {
      found.push_back({offset, site.entry - kStubEntry});
    }
  }
  return found;
}

void link_direct_stub(Bytes& stub, uintptr_t address, uintptr_t resume) {
  uint32_t offset = 0;
  std::memcpy(&offset, stub.data(), sizeof offset);
  const uint32_t back = branch(address + offset, resume);
  std::memcpy(&stub[offset], &back, sizeof back);
}

Patch switch_site(uintptr_t site, uintptr_t stub, bool on) {
  return {site, bytes_of(site_switch(site, stub, on))};
}

Patch switch_stub(uintptr_t stub, bool on) {
  const uintptr_t entry = stub + kStubEntry;
  return {entry, bytes_of(on ? kNop : branch(entry, entry - kInstructionSize))};
}

// Where the kernel refuses, a core follows at its next interrupt.
void publish_patches() {
  system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0);
  system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0);
}

}  // namespace jitprobe::backend
