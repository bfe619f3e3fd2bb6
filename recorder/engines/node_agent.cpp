// In Node.js: V8's own JitCodeEventHandler, of include/v8-callbacks.h, writes the code log. It
// needs no flag, and tells when the collector moves code. New code gets the probes of `--at`.
#include <dlfcn.h>
#include <jitprobe/jitprobe.h>

#include <algorithm>
#include <cstddef>
#include <string>

#include "recorder/engines/node_entries.h"
#include "runtime/code_log.h"
#include "runtime/pause.h"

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

/// While V8 tells of the code that exists. Thousands of builtins take one write.
thread_local std::string* batch = nullptr;

// Never destroyed: Workers may compile while the process exits.
NodeEntries& entries() {
  static auto* const instance = new NodeEntries;
  return *instance;
}

void add_code(const JitCodeEvent& event) {
  const std::string_view text(event.name.text, event.name.size);
  const bool is_bytecode = event.code_type == JitCodeEvent::CodeType::bytecode;
  const bool is_wasm = event.code_type == JitCodeEvent::CodeType::wasm;
  code_log::Entry entry = {.address = event.address, .size = static_cast<uint32_t>(event.size)};
  const auto& places = inherited_places();
  const CodeName name = places.empty() ? CodeName() : split_code_name(text, entry.kind);
  if (batch != nullptr) {
    entries().add_old(name);
    entry.is_patched = name.is_of_v8 ? 1 : 0;  // It has been reported.
    if (!is_bytecode) code_log::append(*batch, entry, text);
    return;
  }
  if (is_bytecode) return;
  // V8 tells of WebAssembly's code when other threads may be running it.
  entry.is_patched = !is_wasm && entries().add_new(name, entry.address, entry.size) ? 1 : 0;
  code_log::add(entry, text);
  const auto needs_breakpoint = [&](const Place& place) {
    return (place.offset != 0 || entry.is_patched == 0) && place.matches(name);
  };
  if (std::ranges::any_of(places, needs_breakpoint)) {
    hold_code_still();
    pausing::pause_for(is_wasm ? pausing::kLateCode : entry.address);
  }
}

void on_code(const JitCodeEvent* event) noexcept try {
  if (event->type == JitCodeEvent::Type::added && event->size > 0) add_code(*event);
  if (event->type == JitCodeEvent::Type::moved && event->size > 0 &&
      event->code_type != JitCodeEvent::CodeType::bytecode) {
    code_log::add({.address = event->new_address,
                   .moved_from = event->address,
                   .size = static_cast<uint32_t>(event->size)});
  }
} catch (const std::exception& error) {
  jitprobe_report_loss(error.what());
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
  if (!jitprobe::inherited_places().empty()) compile_asm_js_as_javascript();
  std::string existing;
  batch = &existing;
  set_handler(current_isolate(), kEnumerateExisting, on_code);
  batch = nullptr;
  jitprobe::code_log::write(existing);
  entries().report_old();
  return exports;
}
