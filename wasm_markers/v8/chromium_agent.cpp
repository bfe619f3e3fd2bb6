#include "wasm_markers/v8/chromium_agent.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <jitprobe/session.h>

#include <exception>

#include "wasm_markers/v8/capture.h"
#include "wasm_markers/v8/chromium_engine.h"
#include "wasm_markers/v8/messages.h"

void jitprobe_start_in_chromium(bool sandboxed) {
  using namespace jitprobe;
  try {
    if (!is_recording()) return;
    if (sandboxed) {
      throw Exception(
          "its sandbox keeps pages from the trace. To record them, pass --no-sandbox. A page that "
          "exploits a bug in Chromium then has all your rights, so open only pages that you trust");
    }
    v8::install_hooks(v8::prepare_chromium_engine());
  } catch (const std::exception& error) {
    v8::warn_of_loss(fmt::format("wasm marks are not recorded in this Chromium: {}", error.what()));
  }
}
