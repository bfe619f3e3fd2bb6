// Reading the program's memory at pointers that may be bad. Hit-safe.
//
// A probe loads only from pages that the kernel has called readable. It remembers those, so a good
// pointer costs a look in a table, and a wild one never faults, whatever the program does with its
// signals. A page that is unmapped after it was remembered does fault, once, and the fault guard
// (jit/guard/) catches that. Where such a fault might not reach the guard, the table is not used.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace jitprobe {

/// The smallest page of any system.
inline constexpr uint32_t kPageBits = 12;
inline constexpr uint32_t kKnownPageBits = 18;

/// The last address of each known page, at the low bits of its number. In a thread where a fault
/// might not reach the guard, it points to zeros instead.
[[gnu::tls_model(
    "initial-exec")]] extern thread_local constinit std::atomic<std::atomic<uint64_t>*> known_pages;

/// Call it when this thread's signal mask may have changed.
void doubt_fault_mask() noexcept;

/// Pages are remembered only while the guard is in place.
void set_faults_guarded(bool guarded) noexcept;

/// Each returns how many bytes it could copy. A string ends behind its NUL.
size_t copy_readable(uint64_t address, std::byte* out, size_t size) noexcept;
size_t copy_readable_string(uint64_t address, std::byte* out, size_t size) noexcept;

/// The same, for stubs. `header` is an address and a size, which becomes the number of bytes that
/// were copied to behind it.
void fill_memory(uint64_t* header) noexcept;
void fill_string(uint64_t* header) noexcept;

/// Where to go on after a fault at `pc`, or 0 if it is none of these functions'.
uintptr_t recovery_from_copy(uintptr_t pc) noexcept;

}  // namespace jitprobe
