// Prints the nanoseconds that XRay's flight recorder takes for an entry or an exit. xray.sh runs
// it.
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#include <iostream>

#include "bench/harness.h"

namespace {

[[clang::xray_always_instrument, gnu::noinline]] void traced() { asm volatile(""); }

}  // namespace

int main() {
  // A 1 MiB ring. By default, XRay takes back the records of calls shorter than 5 microseconds.
  constexpr const char* kOptions = "buffer_size=65536:buffer_max=16:func_duration_threshold_us=0";
  if (__xray_log_select_mode("xray-fdr") != XRAY_REGISTRATION_OK ||
      __xray_log_init_mode("xray-fdr", kOptions) != XRAY_LOG_INITIALIZED ||
      __xray_patch() != SUCCESS) {
    std::cerr << "XRay did not start\n";
    return 1;
  }
  constexpr int kCalls = 250'000;
  const auto loop = [] {
    for (int i = 0; i < kCalls; ++i) traced();
  };
  loop();
  std::cout << jitprobe::bench::nanoseconds_of(loop) / (2 * kCalls) << '\n';
  __xray_log_finalize();
  return __xray_log_flushLog() == XRAY_LOG_FLUSHED ? 0 : 1;
}
