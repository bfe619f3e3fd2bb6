// In Node.js: V8's own JitCodeEventHandler, of include/v8-callbacks.h, writes the code log. It
// needs no flag, and tells when the collector moves code.
#include <dlfcn.h>
#include <jitprobe/export.h>

#include <cstddef>
#include <string>

#include "runtime/code_log.h"

namespace jitprobe::engines {
namespace {

struct JitCodeEvent {
  enum class Type : int { added, moved, removed } type;
  enum class CodeType : int { bytecode, javascript, wasm } code_type;
  uint64_t address;
  size_t size;
  void* script;
  void* user_data;
  void* wasm_source;
  union {
    struct {
      const char* text;
      size_t size;
    } name;
    uint64_t new_address;
  };
};

constexpr int kEnumerateExisting = 1;

/// Thousands of builtins take one write.
thread_local std::string* batch = nullptr;

void on_code(const JitCodeEvent* event) noexcept try {
  if (event->code_type == JitCodeEvent::CodeType::bytecode) return;
  code_log::Entry entry = {.address = event->address, .size = static_cast<uint32_t>(event->size)};
  std::string_view name;
  if (event->type == JitCodeEvent::Type::added) {
    name = {event->name.text, event->name.size};
  } else if (event->type == JitCodeEvent::Type::moved) {
    entry.moved_from = event->address;
    entry.address = event->new_address;
  } else {
    return;
  }
  if (entry.size == 0) return;
  batch != nullptr ? code_log::append(*batch, entry, name) : code_log::add(entry, name);
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace
}  // namespace jitprobe::engines

/// Node.js calls it in each thread that loads us.
extern "C" JITPROBE_API void* napi_register_module_v1(void* /*environment*/, void* exports) {
  using namespace jitprobe::engines;
  const auto current_isolate =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "_ZN2v87Isolate10GetCurrentEv"));
  const auto set_handler = reinterpret_cast<void (*)(void*, int, decltype(&on_code))>(dlsym(
      RTLD_DEFAULT,
      "_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE"));
  if (current_isolate == nullptr || set_handler == nullptr) return exports;
  std::string entries;
  batch = &entries;
  set_handler(current_isolate(), kEnumerateExisting, on_code);
  batch = nullptr;
  jitprobe::code_log::write(entries);
  return exports;
}
