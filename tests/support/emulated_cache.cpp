// Cache maintenance for QEMU 7.2, linked into the library in place of the compiler's.
//
// QEMU ignores the instructions that do it. It keeps its translation of code that was written
// through another mapping, until that code's page is written to or made writable. So this does
// either. A write that lacks its maintenance still goes unseen, as it may on a processor.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace {

/// Finds out by having the kernel copy a byte onto itself.
bool is_writable(int memory, uintptr_t address) {
  return pread(memory, reinterpret_cast<void*>(address), 1, static_cast<off_t>(address)) == 1;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the compiler's name
extern "C" void __clear_cache(void* first, void* last) {
  const auto begin = reinterpret_cast<uintptr_t>(first);
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const int memory = open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
  for (uintptr_t page = begin - (begin % page_size); page < reinterpret_cast<uintptr_t>(last);
       page += page_size) {
    // As those instructions do, this faults where the page can't be read.
    std::ignore = +*reinterpret_cast<const volatile char*>(page);
    if (!is_writable(memory, std::max(page, begin))) {
      mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE | PROT_EXEC);
      mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_EXEC);
    }
  }
  close(memory);
}
