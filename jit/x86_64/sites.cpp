// The 21 bytes that a probe puts into the user's code.
#include "jit/x86_64/sites.h"

#include <algorithm>
#include <cstring>

#include "jit/backend.h"

namespace jitprobe::backend {
namespace {

using namespace x86_64;

// The stub's `ret 128` undoes the first instruction.
constexpr std::array<uint8_t, 13> kPortableStart = {
    0x48, 0x8d, 0x64, 0x24, 0x80,        // lea rsp, [rsp - 128]
    0xff, 0x15, 0x02, 0x00, 0x00, 0x00,  // call [rip + 2]
    0xeb, 0x08,                          // jmp over the address that follows
};

constexpr std::array<uint8_t, 21> kDirectSite = {
    0x66, 0x66, 0x66, 0x0f, 0x1f, 0x84, 0xe9, 0, 0, 0, 0,  // a switch
    0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0,    0, 0, 0,     // a NOP
};
constexpr size_t kDirectSwitch = 3;
constexpr size_t kDirectJumpEnd = 11;

/// `end` is the offset behind the jump, in bytes that will be at `address`.
void aim_jump(Bytes& bytes, size_t end, uintptr_t address, uintptr_t target) {
  const auto distance = static_cast<int32_t>(target - (address + end));
  std::memcpy(&bytes[end - sizeof distance], &distance, sizeof distance);
}

}  // namespace

size_t site_size() { return kDirectSite.size(); }

uintptr_t direct_reach() { return 0x7f00'0000; }

Bytes portable_site(uintptr_t stub) {
  Bytes bytes(site_size());
  std::ranges::copy(kPortableStart, bytes.begin());
  const uintptr_t entry = stub + kStubEntry;
  std::memcpy(&bytes[kPortableStart.size()], &entry, sizeof entry);
  return bytes;
}

Bytes direct_site(uintptr_t site, uintptr_t stub, bool on) {
  Bytes bytes(kDirectSite.begin(), kDirectSite.end());
  bytes[kDirectSwitch + kSwitchByte] = on ? kSwitchJumps : kSwitchFallsThrough;
  aim_jump(bytes, kDirectJumpEnd, site, stub + kStubEntry);
  return bytes;
}

std::vector<FoundSite> find_portable_sites(std::span<const uint8_t> code) {
  std::vector<FoundSite> found;
  for (size_t from = 0; from + site_size() <= code.size();) {
    const auto* start =
        static_cast<const uint8_t*>(memmem(&code[from], code.size() - from - sizeof(uintptr_t),
                                           kPortableStart.data(), kPortableStart.size()));
    if (start == nullptr) break;
    uintptr_t entry = 0;
    std::memcpy(&entry, start + kPortableStart.size(), sizeof entry);
    found.push_back({static_cast<size_t>(start - code.data()), entry - kStubEntry});
    from = found.back().offset + kPortableStart.size();
  }
  return found;
}

void link_direct_stub(Bytes& stub, uintptr_t address, uintptr_t resume) {
  uint32_t end = 0;
  std::memcpy(&end, &stub[kStubEntry - sizeof end], sizeof end);
  aim_jump(stub, end, address, resume);
}

Patch switch_site(uintptr_t site, bool on) {
  return {site + kDirectSwitch + kSwitchByte, {on ? kSwitchJumps : kSwitchFallsThrough}};
}

Patch switch_stub(uintptr_t stub, bool on) {
  return {stub + kStubEntry + kSwitchByte, {on ? kSwitchFallsThrough : kSwitchJumps}};
}

}  // namespace jitprobe::backend
