// The 21 bytes that a probe puts into the user's code.
#include "jit/x86_64/sites.h"

#include <algorithm>
#include <cstring>

#include "jit/backend.h"

namespace jitprobe::backend {
namespace {

using namespace x86_64;

// A portable site is a jump over the stub's address, that address, and a call. The call comes last,
// so that what it pushes is the probe's pc. The stub's `ret 128` undoes the lea.
constexpr std::array<uint8_t, 2> kPortableJump = {0xeb, 0x08};
constexpr std::array<uint8_t, 11> kPortableCall = {
    0x48, 0x8d, 0x64, 0x24, 0x80,        // lea rsp, [rsp - 128]
    0xff, 0x15, 0xed, 0xff, 0xff, 0xff,  // call [rip - 19]
};
constexpr size_t kPortableCallOffset = kPortableJump.size() + sizeof(uintptr_t);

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
  std::ranges::copy(kPortableJump, bytes.begin());
  const uintptr_t entry = stub + kStubEntry;
  std::memcpy(&bytes[kPortableJump.size()], &entry, sizeof entry);
  std::ranges::copy(kPortableCall, &bytes[kPortableCallOffset]);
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
  for (size_t from = kPortableCallOffset; from < code.size();) {
    const auto* call = static_cast<const uint8_t*>(
        memmem(&code[from], code.size() - from, kPortableCall.data(), kPortableCall.size()));
    if (call == nullptr) break;
    uintptr_t entry = 0;
    std::memcpy(&entry, call - sizeof entry, sizeof entry);
    const auto offset = static_cast<size_t>(call - code.data());
    found.push_back({offset - kPortableCallOffset, entry - kStubEntry});
    from = offset + kPortableCall.size();
  }
  return found;
}

void link_direct_stub(Bytes& stub, uintptr_t address, uintptr_t resume) {
  uint32_t end = 0;
  std::memcpy(&end, &stub[kStubEntry - sizeof end], sizeof end);
  aim_jump(stub, end, address, resume);
}

Patch switch_site(uintptr_t site, uintptr_t /*stub*/, bool on) {
  return {site + kDirectSwitch + kSwitchByte, {on ? kSwitchJumps : kSwitchFallsThrough}};
}

Patch switch_stub(uintptr_t stub, bool on) {
  return {stub + kStubEntry + kSwitchByte, {on ? kSwitchFallsThrough : kSwitchJumps}};
}

// A store reaches the instruction fetch of every core by itself.
void publish_patches() {}

}  // namespace jitprobe::backend
