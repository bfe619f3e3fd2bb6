#include "jit/memory/code_access.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "jit/memory/forks.h"
#include "jit/memory/mappings.h"
#include "runtime/hit_safe.h"
#include "runtime/known_pages.h"

namespace jitprobe {
namespace {

uintptr_t page_size() { return static_cast<uintptr_t>(getpagesize()); }
void* page_of(uintptr_t address) { return reinterpret_cast<void*>(address & -page_size()); }

bool is_readable(uintptr_t address) {
  std::byte byte{};
  return copy_readable(address, &byte, 1) == 1;
}

/// This file ignores protection keys, and on some kernels page protection, as for a debugger.
int open_memory() { return open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC); }

bool write_to(const Descriptor& memory, uintptr_t address, std::span<const uint8_t> bytes) {
  return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         std::ssize(bytes);
}

/// From Linux 7.1 on, they don't by default.
bool forced_writes_work() {
  static const bool work = [] {
    void* page = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const uint8_t byte = 1;
    const bool written =
        write_to(Descriptor(open_memory()), reinterpret_cast<uintptr_t>(page), {&byte, 1});
    munmap(page, 1);
    return written;
  }();
  return work;
}

/// Makes the page at `view` writable, and stores into it as if it were the page of `address`.
bool store_in(void* view, int protection, uintptr_t address, std::span<const uint8_t> bytes) {
  if (mprotect(view, page_size(), protection | PROT_READ | PROT_WRITE) != 0) return false;
  void* to = static_cast<uint8_t*>(view) + (address % page_size());
  if (uint32_t word = 0; bytes.size() == sizeof word) {
    std::memcpy(&word, bytes.data(), sizeof word);
    std::atomic_ref(*static_cast<uint32_t*>(to)).store(word, std::memory_order_relaxed);
  } else {
    std::memcpy(to, bytes.data(), bytes.size());
  }
  return true;
}

/// For one half of a dual mapping, which the kernel won't write to: makes a third view of it.
bool write_through_view(uintptr_t address, std::span<const uint8_t> bytes) {
  void* view = mremap(page_of(address), 0, page_size(), MREMAP_MAYMOVE);
  if (view == MAP_FAILED) return false;
  const bool written = store_in(view, PROT_NONE, address, bytes);
  munmap(view, page_size());
  return written;
}

/// Whether a forked process sees writes to this address. True if that can't be found out.
bool is_shared_memory(uintptr_t address) {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kFileOrShared = uint64_t{1} << 61;
  const Descriptor pagemap(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
  uint64_t entry = 0;
  const bool known = pread(pagemap.get(), &entry, sizeof entry,
                           static_cast<off_t>(address / page_size() * sizeof entry)) > 0;
  return !known || (entry & (kPresent | kFileOrShared)) != kPresent;
}

/// Sites come in runs, and asking the kernel takes long. So the answer may be a little old.
const Mapping& mapping_near(uintptr_t address) {
  static Mapping latest;
  if (address < latest.start || address >= latest.end) {
    latest = {};
    for (const Mapping& mapping : mappings_in(0, UINTPTR_MAX)) {
      if (mapping.start <= address && address < mapping.end) latest = mapping;
    }
  }
  return latest;
}

}  // namespace

const Descriptor& CodeAccess::memory() {
  return memory_ ? *memory_ : memory_.emplace(open_memory());
}

bool CodeAccess::read(uintptr_t address, std::span<uint8_t> bytes) {
  return copy_readable(address, std::as_writable_bytes(bytes).data(), bytes.size()) ==
             bytes.size() ||
         pread(memory().get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
             std::ssize(bytes);
}

bool CodeAccess::may_borrow(uintptr_t address) {
  if (fork_epoch() != 0 && is_shared_memory(address)) return false;
  if (forced_writes_work()) return true;
  // Code that is writable and not executable is about to be protected.
  const Mapping& mapping = mapping_near(address);
  return mapping.is_shared || mapping.protection == (PROT_READ | PROT_WRITE | PROT_EXEC);
}

bool CodeAccess::write(uintptr_t address, std::span<const uint8_t> bytes) {
  if (!write_to(memory(), address, bytes) && !write_through_view(address, bytes)) return false;
  note_write(address, bytes.size());
  return true;
}

bool CodeAccess::write_back(uintptr_t address, std::span<const uint8_t> bytes) {
  if (write(address, bytes)) return true;
  const std::vector<Mapping> found = mappings_in(address, address + 1);
  if (found.empty() || !store_in(page_of(address), found[0].protection, address, bytes)) {
    return false;
  }
  note_write(address, bytes.size());
  mprotect(page_of(address), page_size(), found[0].protection);
  return true;
}

// Cache maintenance faults where a load would. A page that the kernel has accessed for us gets it
// from the kernel, by the time that it can be run.
void CodeAccess::note_write(uintptr_t address, size_t size) {
  has_written_ = true;
  auto* const first = reinterpret_cast<char*>(address);
  if (is_readable(address)) __builtin___clear_cache(first, first + size);
}

void CodeAccess::serialize_threads() const {
  if (!has_written_) return;
  if (system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0) == 0) return;
  system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0);
  system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0);
}

}  // namespace jitprobe
