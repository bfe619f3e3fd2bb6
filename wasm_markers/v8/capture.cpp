#include "wasm_markers/v8/capture.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <atomic>
#include <cstring>
#include <exception>
#include <vector>

#include "wasm_markers/module_marks.h"
#include "wasm_markers/trace_inst.h"
#include "wasm_markers/v8/detour.h"
#include "wasm_markers/v8/engine.h"
#include "wasm_markers/v8/mark_sites.h"
#include "wasm_markers/v8/messages.h"

namespace jitprobe::v8 {
namespace {

constexpr uint32_t kTrialId = 0xfedc'ba98;

struct Capture {
  Engine engine;
  Engine::SetWireBytes* original_set_wire_bytes = nullptr;
  MarkSites sites;

  std::atomic<bool> on_trial = true;
  std::atomic<size_t> trial_module_size = 0;
  /// Written by the code of the trial's mark.
  std::atomic<uint32_t> trial_id = 0;
};

/// Never destroyed, since V8's threads may still compile while the process exits.
Capture& capture() {
  static auto* const instance = new Capture;
  return *instance;
}

/// Code that stores `id` in Capture::trial_id.
std::vector<uint8_t> trial_code(uint32_t id) {
  std::vector<uint8_t> code = {
      0x50,                          // push rax
      0xb8, 0, 0, 0, 0,              // mov eax, id
      0xa3, 0, 0, 0, 0, 0, 0, 0, 0,  // mov [address], eax
      0x58,                          // pop rax
  };
  const auto address = reinterpret_cast<uintptr_t>(&capture().trial_id);
  std::memcpy(&code[2], &id, sizeof(id));
  std::memcpy(&code[7], &address, sizeof(address));
  return code;
}

/// A marker module with one mark, kTrialId.
std::vector<uint8_t> trial_module() {
  std::vector<uint8_t> module = {
      0, 'a', 's', 'm',  1,   0,   0, 0,  // preamble
      1, 4,   1,   0x60, 0,   0,          // one type, () -> ()
      3, 2,   1,   0,                     // one function of that type
      7, 6,   1,   2,    'f', '0', 0, 0,  // exported as f0
  };
  const wasm::Mark mark = {.function = 0, .offset = 1, .id = kTrialId};
  const auto marks = wasm::custom_section(wasm::kTraceInstSection, wasm::encode_marks({&mark, 1}));
  module.insert(module.end(), marks.begin(), marks.end());
  module.insert(module.end(), {10, 5, 1, 3, 0, 0x01, 0x0b});  // its body: nop, end
  return module;
}

void emit_mark(void* assembler, uint32_t id) {
  Capture& state = capture();
  try {
    for (const uint8_t byte : state.on_trial ? trial_code(id) : state.sites.code_for(id)) {
      state.engine.emit_byte(assembler, byte);
    }
  } catch (const std::exception& error) {
    warn_of_loss(fmt::format("the wasm mark {:#x} is not recorded: {}", id, error.what()));
  }
}

void observe_module(void* native_module, OwnedBytes* bytes) {
  Capture& state = capture();
  if (state.on_trial) state.trial_module_size = bytes->size;
  try {
    for (const Marker& marker : wasm::read_named_markers({bytes->data, bytes->size})) {
      state.sites.add_name(marker);
    }
  } catch (const std::exception& error) {
    warn_of_loss(fmt::format("V8 ignores the marks of a wasm module of {} bytes: {}", bytes->size,
                             error.what()));
  }
  state.original_set_wire_bytes(native_module, bytes);
}

void install_hooks(Capture& state) {
  auto* set_wire_bytes = reinterpret_cast<void*>(state.engine.set_wire_bytes);
  state.original_set_wire_bytes =
      reinterpret_cast<Engine::SetWireBytes*>(preserve_function(set_wire_bytes));
  replace_function(set_wire_bytes, reinterpret_cast<void*>(observe_module));
  replace_function(reinterpret_cast<void*>(state.engine.emit_trace_instruction),
                   reinterpret_cast<void*>(emit_mark));
}

}  // namespace

void start_capture(const RunModule& run_module) {
  Capture& state = capture();
  state.engine = find_engine();
  install_hooks(state);
  state.engine.set_flags(state.engine.flags.c_str());

  const std::vector<uint8_t> module = trial_module();
  run_module(module);
  state.on_trial = false;
  if (state.trial_module_size != module.size() || state.trial_id != kTrialId) {
    throw Exception("a trial mark did not arrive; try without V8 flags of your own");
  }
}

}  // namespace jitprobe::v8
