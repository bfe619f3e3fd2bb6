// Tools for hit-safe code: the code that a stub calls between any two instructions of the program.
//
// It may be entered again by a signal handler at any point, and only general registers are saved
// around it. So it takes no lock, leaves errno alone, calls nothing in libc, and is compiled
// without vector registers. A test checks its object files for that.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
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

/// Brings writable pages in. That is cheaper than a fault for each, and returns ENOSPC where one
/// would raise SIGBUS. Otherwise it returns 0.
inline int populate(void* address, size_t size) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, since Linux 5.14
  return system_call(SYS_madvise, address, size, kPopulateWrite) == -EFAULT ? ENOSPC : 0;
}

inline void copy_bytes(std::byte* to, const std::byte* from, size_t size) {
  size_t done = 0;
  for (; done + 8 <= size; done += 8) __builtin_memcpy(to + done, from + done, 8);
  for (; done < size; ++done) to[done] = from[done];
}

/// RLIMIT_AS, as it was when last looked at outside a hit.
inline constinit std::atomic<uint64_t> address_space_limit = UINT64_MAX;

inline void note_address_space_limit() {
  rlimit limit{};
  if (system_call(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit) == 0)
    address_space_limit = limit.rlim_cur;
}

/// Most of the address space is left to the program.
inline bool may_map(uint64_t total) { return total <= address_space_limit / 4; }

/// While one lives, no signal handler runs in this thread, but for a signal that an instruction
/// raises. Blocked, that would end the process.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t all =
        ~uint64_t{1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGTRAP - 1) | 1 << (SIGSYS - 1)};
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &former_, sizeof all);
  }
  ~SignalsBlocked() { system_call(SYS_rt_sigprocmask, SIG_SETMASK, &former_, 0, sizeof former_); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  uint64_t former_ = 0;
};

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
