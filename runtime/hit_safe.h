// Tools for hit-safe code: the code that a stub calls between any two instructions of the program.
//
// It may be entered again by a signal handler at any point, and only general registers are saved
// around it. So it takes no lock, leaves errno alone, calls nothing in libc, and is compiled
// without vector registers. A test checks its object files for that.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstddef>
#include <type_traits>

#include "machine.h"

namespace jitprobe {

/// Returns the result, or an errno value negated.
template <typename... Arguments>
[[gnu::always_inline]] inline long system_call(long number, Arguments... arguments) {
  [[maybe_unused]] const auto word = []<typename T>(T argument) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<long>(argument);
    } else {
      return static_cast<long>(argument);
    }
  };
  return machine::system_call(number, {word(arguments)...});
}

/// For a member of the trace file, which other processes write too.
template <typename T>
std::atomic_ref<T> shared(T& value) {
  return std::atomic_ref<T>(value);
}

/// Returns null if there is no room.
inline std::byte* map_anonymous(size_t size, int protection) {
  const long address = system_call(SYS_mmap, 0, size, protection,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address < 0 ? nullptr : reinterpret_cast<std::byte*>(address);
}

/// A T of all zeros, which is all zeros again in the child of a fork. That holds for a bare
/// `clone` too, where no pthread_atfork handler runs.
template <typename T>
T* map_fork_local() {
  std::byte* memory = map_anonymous(sizeof(T), PROT_READ | PROT_WRITE);
  if (memory != nullptr) system_call(SYS_madvise, memory, sizeof(T), MADV_WIPEONFORK);
  return reinterpret_cast<T*>(memory);
}

/// Does that by hand, for an emulator that takes no advice.
template <typename T>
void wipe_fork_local(T* object) {
  auto* bytes = reinterpret_cast<volatile std::byte*>(object);
  for (size_t i = 0; i < sizeof(T); ++i) bytes[i] = std::byte{0};
}

}  // namespace jitprobe
