#pragma once

#include <cstdint>
#include <vector>

namespace jitprobe {

struct Mapping {
  uintptr_t start = 0;
  uintptr_t end = 0;
  int protection = 0;
  bool is_shared = false;
};

/// The process's mappings, as far as they lie in a range. None without /proc.
std::vector<Mapping> mappings_in(uintptr_t start, uintptr_t end);

}  // namespace jitprobe
