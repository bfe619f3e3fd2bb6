#include "jit/api/status.h"

#include <cstdlib>
#include <cstring>

namespace jitprobe {
namespace {

constexpr const char* kOutOfMemory = "out of memory";

void free_message(void* message) {
  if (message != kOutOfMemory) std::free(message);
}

/// Not thread_local: all of that is static in this library, and dlopen has little of it to give.
pthread_key_t message_key() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, free_message);
    return made;
  }();
  return key;
}

}  // namespace

jitprobe_status fail(const char* message) noexcept {
  void* const former = pthread_getspecific(message_key());
  const char* const copy = strdup(message);
  pthread_setspecific(message_key(), copy != nullptr ? copy : kOutOfMemory);
  free_message(former);
  return JITPROBE_ERROR;
}

}  // namespace jitprobe

const char* jitprobe_error_message() {
  const auto* message = static_cast<const char*>(pthread_getspecific(jitprobe::message_key()));
  return message != nullptr ? message : "";
}
