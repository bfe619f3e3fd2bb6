// Whether a fault in this thread would reach a handler. With SIGSEGV or SIGBUS blocked, the kernel
// ends the process instead, so a stub must not risk reading the program's memory. Hit-safe.
#pragma once

#include <atomic>
#include <cstdint>

namespace jitprobe {

/// 1 if they are known to be unblocked. Whatever may block them sets it back to 0.
[[gnu::tls_model(
    "initial-exec")]] extern thread_local constinit std::atomic<uint32_t> faults_arrive;

/// Asks the kernel, and returns the new value of faults_arrive.
uint64_t check_fault_mask() noexcept;

}  // namespace jitprobe
