#include "jit/memory/mappings.h"

#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace jitprobe {

std::vector<Mapping> mappings_in(uintptr_t start, uintptr_t end) {
  std::vector<Mapping> found;
  std::ifstream maps("/proc/thread-self/maps");
  for (std::string line; std::getline(maps, line);) {
    // "7f00-7f80 r-xp ..."
    char* rest = nullptr;
    const uintptr_t first = std::strtoull(line.c_str(), &rest, 16);
    const uintptr_t last = std::strtoull(rest + 1, &rest, 16);
    if (first >= end) break;
    if (last <= start) continue;
    found.push_back({.start = std::max(first, start),
                     .end = std::min(last, end),
                     .protection = (rest[1] == 'r' ? PROT_READ : 0) |
                                   (rest[2] == 'w' ? PROT_WRITE : 0) |
                                   (rest[3] == 'x' ? PROT_EXEC : 0),
                     .is_shared = rest[4] == 's'});
  }
  return found;
}

}  // namespace jitprobe
