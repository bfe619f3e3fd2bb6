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

// Node-API, as in addon.cpp.
extern "C" {
int napi_create_function(void* env, const char* name, size_t size,
                         void* (*callback)(void* env, void* call), void* data, void** function);
int napi_get_cb_info(void* env, void* call, size_t* count, void** arguments, void** self,
                     void** data);
int napi_get_value_bool(void* env, void* value, bool* truth);
int napi_get_value_string_utf8(void* env, void* value, char* text, size_t room, size_t* size);
int napi_get_value_uint32(void* env, void* value, uint32_t* number);
int napi_set_named_property(void* env, void* object, const char* name, void* value);
}

namespace jitprobe::v8 {
namespace {

using NativeFunction = void* (*)(void* env, void* call);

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

void check(int status) {
  if (status != 0) throw Exception(fmt::format("Node-API returned the status {}", status));
}

wasm::NamedMarker read_marker(void* env, void* call) {
  std::array<void*, 3> arguments = {};
  size_t count = arguments.size();
  check(napi_get_cb_info(env, call, &count, arguments.data(), nullptr, nullptr));
  wasm::NamedMarker marker;
  check(napi_get_value_uint32(env, arguments[0], &marker.id));
  size_t size = 0;
  check(napi_get_value_string_utf8(env, arguments[1], nullptr, 0, &size));
  marker.name.resize(size);
  check(napi_get_value_string_utf8(env, arguments[1], marker.name.data(), size + 1, nullptr));
  check(napi_get_value_bool(env, arguments[2], &marker.is_listed));
  return marker;
}

void* wrap(void* env, NativeFunction native) {
  void* function = nullptr;
  napi_create_function(env, nullptr, 0, native, nullptr, &function);
  return function;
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
