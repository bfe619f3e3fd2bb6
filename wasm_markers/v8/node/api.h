// What we use of Node-API. It is the same in every version, so this spares the build Node's
// headers. Handles are pointers, and a status of 0 is success.
#pragma once

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <cstddef>
#include <cstdint>
#include <string>

extern "C" {
int napi_create_buffer_copy(void* env, size_t size, const void* data, void** copy, void** buffer);
int napi_create_function(void* env, const char* name, size_t size,
                         void* (*callback)(void* env, void* call), void* data, void** function);
int napi_create_string_utf8(void* env, const char* text, size_t size, void** string);
int napi_get_buffer_info(void* env, void* value, void** data, size_t* size);
int napi_get_cb_info(void* env, void* call, size_t* count, void** arguments, void** self,
                     void** data);
int napi_get_value_bool(void* env, void* value, bool* truth);
int napi_get_value_string_utf8(void* env, void* value, char* text, size_t room, size_t* size);
int napi_get_value_uint32(void* env, void* value, uint32_t* number);
int napi_run_script(void* env, void* script, void** result);
int napi_set_named_property(void* env, void* object, const char* name, void* value);
int napi_throw_error(void* env, const char* code, const char* message);
}

namespace jitprobe::v8 {

using NativeFunction = void* (*)(void* env, void* call);

inline void check(int status) {
  if (status != 0) throw Exception(fmt::format("Node-API returned the status {}", status));
}

inline void* wrap(void* env, NativeFunction native) {
  void* function = nullptr;
  napi_create_function(env, nullptr, 0, native, nullptr, &function);
  return function;
}

inline std::string text_of(void* env, void* string) {
  size_t size = 0;
  check(napi_get_value_string_utf8(env, string, nullptr, 0, &size));
  std::string text(size, '\0');
  check(napi_get_value_string_utf8(env, string, text.data(), size + 1, nullptr));
  return text;
}

}  // namespace jitprobe::v8
