#include "runtime/fault_mask.h"

#include <csignal>

#include "runtime/hit_safe.h"

namespace jitprobe {

[[gnu::tls_model("initial-exec")]] thread_local constinit std::atomic<uint32_t> faults_arrive;

uint64_t check_fault_mask() noexcept {
  constexpr uint64_t kFaults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1);
  uint64_t blocked = kFaults;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &blocked, sizeof blocked);
  const uint32_t arrive = (blocked & kFaults) == 0 ? 1 : 0;
  faults_arrive.store(arrive, std::memory_order_relaxed);
  return arrive;
}

}  // namespace jitprobe
