#include "runtime/known_pages.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/hit_safe.h"

// In guarded_copy.S. It copies 1 byte or more, and returns how many, or 0 after a fault.
extern "C" {
size_t jitprobe_guarded_copy(std::byte* out, uint64_t address, size_t size, bool stops_after_nul);
void jitprobe_guarded_copy_failed();
}

namespace jitprobe {
namespace {

constexpr uint64_t kInPage = (uint64_t{1} << kPageBits) - 1;
constexpr size_t kKnownPages = size_t{1} << kKnownPageBits;

constinit std::array<std::atomic<uint64_t>, kKnownPages> readable_pages;
// Never written, so they take no memory. Where a thread points to in them tells why.
constinit std::array<std::atomic<uint64_t>, kKnownPages + 1> no_pages;
constexpr std::atomic<uint64_t>* kMaskInDoubt = no_pages.data();
constexpr std::atomic<uint64_t>* kFaultsBlocked = no_pages.data() + 1;

constinit std::atomic<bool> faults_guarded;

/// With SIGSEGV or SIGBUS blocked, the kernel ends the process at a fault.
bool faults_arrive() {
  constexpr uint64_t kFaults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1);
  if (known_pages.load(std::memory_order_relaxed) == kMaskInDoubt) {
    uint64_t blocked = kFaults;
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &blocked, sizeof blocked);
    known_pages.store((blocked & kFaults) == 0 ? readable_pages.data() : kFaultsBlocked,
                      std::memory_order_relaxed);
  }
  return known_pages.load(std::memory_order_relaxed) == readable_pages.data();
}

// The kernel reads the new signal mask before it looks at the operation, which here is invalid.
bool is_readable(uint64_t address) {
  const uint64_t word = address & ~uint64_t{7};
  return word != 0 && system_call(SYS_rt_sigprocmask, -1, word, 0, 8) == -EINVAL;
}

size_t copy_within_page(uint64_t address, std::byte* out, size_t size, bool is_string) {
  const uint64_t plain = machine::without_tag(address);
  const uint64_t page = plain | kInPage;
  std::atomic<uint64_t>& entry = readable_pages[(plain >> kPageBits) % kKnownPages];
  const bool is_known = entry.load(std::memory_order_relaxed) == page;
  const bool is_safe = (is_known && faults_arrive()) || is_readable(plain);
  const size_t copied = is_safe ? jitprobe_guarded_copy(out, address, size, is_string) : 0;
  if (copied == 0 && is_known) entry.store(0, std::memory_order_relaxed);
  if (copied > 0 && !is_known && faults_guarded) entry.store(page, std::memory_order_relaxed);
  return copied;
}

size_t copy(uint64_t address, std::byte* out, size_t size, bool is_string) {
  size_t done = 0;
  while (done < size) {
    const size_t in_page = std::min(size - done, (~(address + done) & kInPage) + 1);
    const size_t copied = copy_within_page(address + done, out + done, in_page, is_string);
    done += copied;
    if (copied == 0 || (is_string && out[done - 1] == std::byte{0})) break;
  }
  return done;
}

}  // namespace

[[gnu::tls_model(
    "initial-exec")]] thread_local constinit std::atomic<std::atomic<uint64_t>*> known_pages =
    kMaskInDoubt;

void doubt_fault_mask() noexcept { known_pages.store(kMaskInDoubt, std::memory_order_relaxed); }

void set_faults_guarded(bool guarded) noexcept {
  if (!faults_guarded.exchange(guarded) || guarded) return;
  for (std::atomic<uint64_t>& entry : readable_pages) {
    if (entry.load(std::memory_order_relaxed) != 0) entry.store(0, std::memory_order_relaxed);
  }
}

size_t copy_readable(uint64_t address, std::byte* out, size_t size) noexcept {
  return copy(address, out, size, false);
}

size_t copy_readable_string(uint64_t address, std::byte* out, size_t size) noexcept {
  return copy(address, out, size, true);
}

void fill_memory(uint64_t* header) noexcept {
  header[1] = copy_readable(header[0], reinterpret_cast<std::byte*>(header + 2), header[1]);
}

void fill_string(uint64_t* header) noexcept {
  header[1] = copy_readable_string(header[0], reinterpret_cast<std::byte*>(header + 2), header[1]);
}

uintptr_t recovery_from_copy(uintptr_t pc) noexcept {
  const auto failed = reinterpret_cast<uintptr_t>(&jitprobe_guarded_copy_failed);
  return pc >= reinterpret_cast<uintptr_t>(&jitprobe_guarded_copy) && pc < failed ? failed : 0;
}

}  // namespace jitprobe
