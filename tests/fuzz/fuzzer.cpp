// libFuzzer's entry. One program serves all targets, and JITPROBE_FUZZ_TARGET picks one.
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace jitprobe::fuzz;
  static const char* const name = std::getenv("JITPROBE_FUZZ_TARGET");
  static const Target& target = target_named(name != nullptr ? name : "set JITPROBE_FUZZ_TARGET");
  target.run({data, size}, Uses::one);
  return 0;
}
