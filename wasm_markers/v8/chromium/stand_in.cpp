// Gets the agent into Debian's Chromium, however that is started.
//
// A preloaded library would enter every program, and one built with AddressSanitizer would refuse
// to run. So this library takes the name of one that Chromium needs and hardly anything else does,
// libXNVCtrl. It comes first in LD_LIBRARY_PATH, and the loader adds the real one behind it.
#include <dlfcn.h>

#include <cerrno>
#include <cstdio>
#include <string_view>

#include "wasm_markers/v8/chromium/agent.h"

namespace jitprobe::v8 {
namespace {

/// glibc passes a constructor the program's arguments.
[[gnu::constructor]] void load_agent(int count, char** values) {
  const bool is_chromium = dlsym(RTLD_DEFAULT, "ChromeMain") != nullptr ||
                           std::string_view(program_invocation_short_name).starts_with("chrom");
  const ChromiumProcess process({values, static_cast<size_t>(count)});
  // Nothing of ours enters a sandbox. The browser's own process tells the user why.
  if (!is_chromium || !(process.is_browser() || process.runs_pages_unsandboxed())) return;

  void* agent = dlopen("$ORIGIN/../chromium_agent.so", RTLD_NOW);
  if (agent == nullptr) {
    std::fprintf(stderr, "jitprobe: wasm marks are not recorded in this Chromium: %s\n", dlerror());
    return;
  }
  reinterpret_cast<decltype(&jitprobe_start_in_chromium)>(
      dlsym(agent, "jitprobe_start_in_chromium"))(process);
}

}  // namespace
}  // namespace jitprobe::v8
