// The agent as a Node.js addon: loading it starts capture for the whole process.
#include <fmt/format.h>
#include <jitprobe/exception.h>
#include <jitprobe/export.h>
#include <jitprobe/session.h>

#include <cstddef>
#include <exception>
#include <string>

#include "wasm_markers/v8/capture.h"
#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/node/engine.h"
#include "wasm_markers/v8/node/native_markers.h"

// Node-API is the same in every version, so these two lines spare the build Node's headers.
// Handles are pointers, and a status of 0 is success.
extern "C" {
int napi_create_string_utf8(void* env, const char* text, size_t size, void** string);
int napi_run_script(void* env, void* script, void** result);
}

namespace jitprobe::v8 {
namespace {

void run_module(void* env, wasm::Bytes module) {
  const std::string source = fmt::format(
      "try {{ new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.of({}))).exports.f0(); }}"
      " catch {{}}",
      fmt::join(module, ","));
  void* script = nullptr;
  void* result = nullptr;
  if (napi_create_string_utf8(env, source.data(), source.size(), &script) != 0 ||
      napi_run_script(env, script, &result) != 0) {
    throw Exception("it refused to run a script");
  }
}

/// Returns false if marks are wanted and V8's can't be captured.
bool start_agent(void* env) {
  try {
    if (!is_recording()) return true;
    install_hooks(prepare_node_engine());
    check_capture([&](wasm::Bytes module) { run_module(env, module); });
    return true;
  } catch (const std::exception& error) {
    warn_of_loss(fmt::format(
        "wasm marks are not recorded in this Node.js, except those of the npm package jitprobe: {}",
        error.what()));
    return false;
  }
}

}  // namespace
}  // namespace jitprobe::v8

extern "C" JITPROBE_API void* napi_register_module_v1(void* env, void* exports) {
  static const bool started = jitprobe::v8::start_agent(env);
  if (!started) jitprobe::v8::export_native_markers(env, exports);
  return exports;
}
