#include "wasm_markers/v8/node/native_markers.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <array>
#include <exception>
#include <map>
#include <mutex>
#include <vector>

#include "wasm_markers/v8/detour.h"
#include "wasm_markers/v8/mark_sites.h"
#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/node/api.h"

namespace jitprobe::v8 {
namespace {

/// Shared by all Workers.
class MarkerFunctions {
 public:
  NativeFunction function_for(const wasm::NamedMarker& marker) {
    if (!marker.name.empty()) sites_.add_name(marker);
    std::vector<uint8_t> code = sites_.code_for(marker.id);
    code.insert(code.end(), {0x31, 0xc0, 0xc3});  // xor eax, eax; ret: JavaScript's `undefined`
    const std::scoped_lock lock(mutex_);
    NativeFunction& function = functions_[code];
    if (function == nullptr) function = reinterpret_cast<NativeFunction>(executable_copy(code));
    return function;
  }

 private:
  MarkSites sites_;
  std::mutex mutex_;
  std::map<std::vector<uint8_t>, NativeFunction> functions_;
};

wasm::NamedMarker read_marker(void* env, void* call) {
  std::array<void*, 3> arguments = {};
  size_t count = arguments.size();
  check(napi_get_cb_info(env, call, &count, arguments.data(), nullptr, nullptr));
  wasm::NamedMarker marker;
  check(napi_get_value_uint32(env, arguments[0], &marker.id));
  marker.name = text_of(env, arguments[1]);
  check(napi_get_value_bool(env, arguments[2], &marker.is_listed));
  return marker;
}

void* native_marker(void* env, void* call) {
  // Never destroyed, since Workers may still run while the process exits.
  static auto* const functions = new MarkerFunctions;
  try {
    return wrap(env, functions->function_for(read_marker(env, call)));
  } catch (const std::exception& error) {
    warn_of_loss(fmt::format("a marker of the npm package is not recorded: {}", error.what()));
    return wrap(env, [](void*, void*) -> void* { return nullptr; });
  }
}

}  // namespace

void export_native_markers(void* env, void* exports) {
  napi_set_named_property(env, exports, "nativeMarker", wrap(env, native_marker));
}

}  // namespace jitprobe::v8
