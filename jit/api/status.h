// How the C API ends a call: no exception and no cancellation of the thread gets past it.
#pragma once

#include <jitprobe/exception.h>
#include <jitprobe/jitprobe.h>

#include <fmt/core.h>
#include <pthread.h>

#include <string_view>

#include "jit/sites/registry.h"

namespace jitprobe {

/// Makes it this thread's error message.
jitprobe_status fail(const char* message) noexcept;

jitprobe_status guarded(const auto& action) noexcept {
  try {
    action();
    return JITPROBE_OK;
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

/// While one lives, a request to cancel the thread stays pending.
class Uncancellable {
 public:
  Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &former_); }
  ~Uncancellable() { pthread_setcancelstate(former_, nullptr); }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;

 private:
  int former_ = PTHREAD_CANCEL_ENABLE;
};

jitprobe_status with_registry(const auto& action) noexcept {
  const Uncancellable uncancellable;
  return guarded([&] { action(LockedRegistry()); });
}

template <typename T>
T* required(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw Exception(fmt::format("the {} is null", what));
  return pointer;
}

template <typename Enum>
Enum to_enum(uint32_t number, Enum last, std::string_view what) {
  if (number > static_cast<uint32_t>(last)) {
    throw Exception(fmt::format("there is no {} {}", what, number));
  }
  return static_cast<Enum>(number);
}

}  // namespace jitprobe
