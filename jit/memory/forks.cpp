#include "jit/memory/forks.h"

#include <new>
#include <utility>

#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

uint64_t epoch = 0;

}  // namespace

uint64_t fork_epoch() {
  static bool* const seen_this_process = [] {
    bool* const seen = map_fork_local<bool>();
    if (seen == nullptr) throw std::bad_alloc();
    *seen = true;
    return seen;
  }();
  if (!std::exchange(*seen_this_process, true)) ++epoch;
  return epoch;
}

void note_fork() { ++epoch; }

}  // namespace jitprobe
