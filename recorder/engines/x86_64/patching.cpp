// The patch goes where a function builds its frame. The checks before that may send a call on to
// another tier, so only here does each call pass exactly once.
//
//   push rbp             jmp stub        stub: the sites
//   mov rbp, rsp    =>                         push rbp; mov rbp, rsp; push rsi
//   push rsi                                   jmp back
#include "recorder/engines/patching.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "printer/listing.h"
#include "runtime/code_log.h"
#include "runtime/descriptor.h"

namespace jitprobe::engines {
namespace {

/// The three instructions, which mean the same at any address, and `push rdi`.
constexpr std::string_view kFrame = "\x55\x48\x89\xe5\x56\x57";
constexpr uint32_t kJumpSize = 5;
constexpr uint64_t kAreaSize = 1 << 20;
constexpr uint64_t kReach = 1 << 30;
constexpr uint64_t kStubAlignment = 32;

std::array<uint8_t, kJumpSize> jump(uint64_t from, uint64_t to) {
  std::array<uint8_t, kJumpSize> bytes = {0xe9};
  const auto distance = static_cast<int32_t>(to - from - kJumpSize);
  std::memcpy(&bytes[1], &distance, sizeof distance);
  return bytes;
}

bool is_near(uint64_t a, uint64_t b) {
  return std::max(a, b) - std::min(a, b) < kReach + kAreaSize;
}

/// It is never freed. Returns 0 if there is no room.
uint64_t room_near(uint64_t address, size_t size) {
  static auto* const next_in_area = new std::vector<uint64_t>;
  size = format::round_up(size, kStubAlignment);
  for (uint64_t& next : *next_in_area) {
    if (is_near(next, address) && (next % kAreaSize) + size < kAreaSize) {
      return std::exchange(next, next + size);
    }
  }
  for (uint64_t distance = kAreaSize; distance < kReach; distance += kAreaSize) {
    for (const uint64_t side : {address - distance, address + distance}) {
      const uint64_t start = side / kAreaSize * kAreaSize;
      void* const wanted = reinterpret_cast<void*>(start);
      void* const area = mmap(wanted, kAreaSize, PROT_READ | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
      if (area != wanted) {
        if (area != MAP_FAILED) munmap(area, kAreaSize);
        continue;
      }
      code_log::add({.address = start, .size = kAreaSize, .kind = format::CodeKind::probe},
                    "probes at entries");
      next_in_area->push_back(start + size);
      return start;
    }
  }
  return 0;
}

/// Whatever the rights and the protection key of its page.
bool write_code(const Descriptor& memory, uint64_t address, std::span<const uint8_t> bytes) {
  return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         std::ssize(bytes);
}

struct Frame {
  Patched outcome = Patched::no;
  uint32_t offset = 0;
};

Frame find_frame(std::string_view code, uint64_t address) {
  static auto* const disassembler = new Disassembler(format::Architecture::x86_64);
  std::vector<uint32_t> targets;
  uint32_t offset = 0;
  while (!code.substr(offset).starts_with(kFrame)) {
    const auto line =
        disassembler->decode(code, address, offset, static_cast<uint32_t>(code.size()));
    if (!line) return {};
    // V8 starts such code with a trap, or with a call that aborts.
    if (targets.empty() && (line->text == "int3" || line->text.starts_with("call"))) {
      return {Patched::has_no_entry};
    }
    if (line->target) targets.push_back(*line->target);
    offset += line->size;
  }
  const auto is_inside = [&](uint32_t target) { return target - offset - 1 < kJumpSize - 1; };
  return {std::ranges::any_of(targets, is_inside) ? Patched::no : Patched::yes, offset};
}

}  // namespace

Patched patch_entry(uint64_t address, uint32_t size, std::span<const uint8_t> sites) {
  const Frame frame = find_frame({reinterpret_cast<const char*>(address), size}, address);
  if (frame.outcome != Patched::yes) return frame.outcome;
  const uint64_t place = address + frame.offset;
  const uint64_t start = room_near(place, sites.size() + (2 * kJumpSize));
  if (start == 0) return Patched::no;
  std::vector<uint8_t> stub(sites.begin(), sites.end());
  stub.insert(stub.end(), kFrame.begin(), kFrame.begin() + kJumpSize);
  std::ranges::copy(jump(start + stub.size(), place + kJumpSize), std::back_inserter(stub));
  const Descriptor memory(open("/proc/self/mem", O_WRONLY | O_CLOEXEC));
  return write_code(memory, start, stub) && write_code(memory, place, jump(place, start))
             ? Patched::yes
             : Patched::no;
}

}  // namespace jitprobe::engines
