#include "jit/code_access.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "probes/capture.h"

namespace jitprobe {
namespace {

uintptr_t page_size() { return static_cast<uintptr_t>(getpagesize()); }

/// For one half of a dual mapping, which the kernel won't write to: makes a third view of it.
bool write_through_view(uintptr_t address, std::span<const uint8_t> bytes) {
  const uintptr_t in_page = address % page_size();
  const size_t size = in_page + bytes.size();
  void* view = mremap(reinterpret_cast<void*>(address - in_page), 0, size, MREMAP_MAYMOVE);
  if (view == MAP_FAILED) return false;
  const bool writable = mprotect(view, size, PROT_READ | PROT_WRITE) == 0;
  if (writable) store_code(static_cast<uint8_t*>(view) + in_page, bytes);
  munmap(view, size);
  return writable;
}

}  // namespace

// This file ignores page protection and protection keys, as it does for a debugger.
CodeAccess::CodeAccess() : memory_(open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC)) {}

bool CodeAccess::holds(uintptr_t address, std::span<const uint8_t> bytes) const {
  std::vector<uint8_t> present(bytes.size());
  return pread(memory_.get(), present.data(), present.size(), static_cast<off_t>(address)) ==
             std::ssize(present) &&
         std::ranges::equal(present, bytes);
}

bool CodeAccess::write(uintptr_t address, std::span<const uint8_t> bytes) const {
  if (!is_usable()) return false;
  const bool written = pwrite(memory_.get(), bytes.data(), bytes.size(),
                              static_cast<off_t>(address)) == std::ssize(bytes) ||
                       write_through_view(address, bytes);
  if (!written) return false;
  // Cache maintenance faults where a load would. A page that the kernel has accessed for us gets it
  // from the kernel, by the time that it can be run.
  const uintptr_t end = address + bytes.size();
  if (is_readable(address) && is_readable(end - 1)) {
    __builtin___clear_cache(reinterpret_cast<char*>(address), reinterpret_cast<char*>(end));
  }
  return true;
}

void store_code(void* to, std::span<const uint8_t> bytes) {
  uint32_t word = 0;
  if (bytes.size() != sizeof word || reinterpret_cast<uintptr_t>(to) % sizeof word != 0) {
    std::memcpy(to, bytes.data(), bytes.size());
    return;
  }
  std::memcpy(&word, bytes.data(), sizeof word);
  std::atomic_ref(*static_cast<uint32_t*>(to)).store(word, std::memory_order_relaxed);
}

bool is_shared_memory(uintptr_t address) {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kFileOrShared = uint64_t{1} << 61;
  const Descriptor pagemap(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
  uint64_t entry = 0;
  const bool known = pread(pagemap.get(), &entry, sizeof entry,
                           static_cast<off_t>(address / page_size() * sizeof entry)) > 0;
  return !known || (entry & (kPresent | kFileOrShared)) != kPresent;
}

}  // namespace jitprobe
