// The agent as a Node.js addon: loading it starts capture for the whole process.
#include <fmt/format.h>
#include <jitprobe/exception.h>
#include <jitprobe/export.h>
#include <jitprobe/session.h>

#include <array>
#include <cstddef>
#include <exception>
#include <string>

#include "wasm_markers/instrument/on_load.h"
#include "wasm_markers/v8/capture.h"
#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/node/api.h"
#include "wasm_markers/v8/node/engine.h"
#include "wasm_markers/v8/node/native_markers.h"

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

/// instrument(bytes, options) is the Instrumenter of js/src/on_load.ts.
void* instrument(void* env, void* call) try {
  std::array<void*, 2> arguments = {};
  size_t count = arguments.size();
  void* data = nullptr;
  size_t size = 0;
  check(napi_get_cb_info(env, call, &count, arguments.data(), nullptr, nullptr));
  check(napi_get_buffer_info(env, arguments[0], &data, &size));
  const std::vector<uint8_t> module =
      wasm::instrument_on_load({static_cast<uint8_t*>(data), size}, text_of(env, arguments[1]));
  void* result = nullptr;
  check(napi_create_buffer_copy(env, module.size(), module.data(), nullptr, &result));
  return result;
} catch (const std::exception& error) {
  napi_throw_error(env, nullptr, error.what());
  return nullptr;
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
  using namespace jitprobe::v8;
  static const bool started = start_agent(env);
  if (!started) export_native_markers(env, exports);
  napi_set_named_property(env, exports, "instrument", wrap(env, instrument));
  return exports;
}
