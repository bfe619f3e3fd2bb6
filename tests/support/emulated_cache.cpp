// Cache maintenance for QEMU 7.2, linked into the library in place of the compiler's.
//
// QEMU ignores the instructions that do it. It keeps its translation of code that was written
// through another mapping, until that code's page is given a protection. So this gives each page
// the one that it has. A write that lacks its maintenance still goes unseen, as on a processor.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "jit/stub_memory.h"

namespace {

void protect(uintptr_t begin, uintptr_t end, int protection) {
  const uintptr_t page = begin - (begin % getpagesize());
  mprotect(reinterpret_cast<void*>(page), end - page, protection);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the compiler's name
extern "C" void __clear_cache(void* first, void* last) {
  const auto begin = reinterpret_cast<uintptr_t>(first);
  const auto end = reinterpret_cast<uintptr_t>(last);
  if (jitprobe::is_stub_memory(begin)) {
    protect(begin, end, PROT_READ | PROT_EXEC);
    return;
  }
  std::ifstream maps("/proc/self/maps");
  uintptr_t from = 0;
  uintptr_t to = 0;
  char dash = 0;
  for (std::string rest; std::getline(maps >> std::hex >> from >> dash >> to >> std::ws, rest);) {
    if (from >= end || to <= begin || rest[2] != 'x') continue;
    protect(std::max(from, begin), std::min(to, end),
            PROT_READ | PROT_EXEC | (rest[1] == 'w' ? PROT_WRITE : 0));
  }
}
