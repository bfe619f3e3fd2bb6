// Gets the agent into Debian's Chromium, however that is started.
//
// A preloaded library would enter every program, and one built with AddressSanitizer would refuse
// to run. So this library takes the name of one that Chromium needs and hardly anything else does,
// libXNVCtrl. It comes first in LD_LIBRARY_PATH, and the loader adds the real one behind it.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <string_view>

#include "wasm_markers/v8/chromium_agent.h"

namespace jitprobe::v8 {
namespace {

/// glibc passes a constructor the program's arguments.
[[gnu::constructor]] void load_agent(int count, char** values) {
  if (dlsym(RTLD_DEFAULT, "ChromeMain") == nullptr) return;

  const std::span arguments(values, static_cast<size_t>(count));
  const auto has = [&](std::string_view flag) {
    return std::ranges::find(arguments, flag) != arguments.end();
  };
  const bool is_browser = std::ranges::none_of(
      arguments, [](std::string_view argument) { return argument.starts_with("--type="); });
  // Renderers are forks of a zygote. A second zygote, for the GPU's process, runs no pages.
  const bool runs_pages =
      is_browser ? has("--single-process")
                 : has("--type=renderer") || (has("--type=zygote") && !has("--no-zygote-sandbox"));
  const bool sandboxed = !has("--no-sandbox");
  // Nothing of ours enters a sandbox. The browser's own process is outside, and tells the user.
  if (sandboxed ? !is_browser : !runs_pages) return;

  void* agent = dlopen("$ORIGIN/../chromium_agent.so", RTLD_NOW);
  if (agent == nullptr) {
    std::fprintf(stderr, "jitprobe: wasm marks are not recorded in this Chromium: %s\n", dlerror());
    return;
  }
  reinterpret_cast<decltype(&jitprobe_start_in_chromium)>(
      dlsym(agent, "jitprobe_start_in_chromium"))(sandboxed);
}

}  // namespace
}  // namespace jitprobe::v8
