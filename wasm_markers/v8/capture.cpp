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
#include "wasm_markers/v8/mark_sites.h"
#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/pinned_modules.h"

namespace jitprobe::v8 {
namespace {

constexpr uint32_t kTrialId = 0xfedc'ba98;

struct Capture {
  Engine engine;
  Engine::SetWireBytes* original_set_wire_bytes = nullptr;
  Engine::Compile* original_compile = nullptr;
  MarkSites sites;
  PinnedModules pinned;

  std::atomic<bool> on_trial = false;
  /// Takes the place of the tier that V8 asks for.
  std::atomic<Tier> trial_tier = Tier::baseline;
  /// Whether V8's request had the layout of a CompilationUnit.
  std::atomic<bool> trial_unit_is_known = false;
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

/// A marker module with one mark.
std::vector<uint8_t> trial_module(uint32_t id) {
  std::vector<uint8_t> module = {
      0, 'a', 's', 'm',  1,   0,   0, 0,  // preamble
      1, 4,   1,   0x60, 0,   0,          // one type, () -> ()
      3, 2,   1,   0,                     // one function of that type
      7, 6,   1,   2,    'f', '0', 0, 0,  // exported as f0
  };
  const wasm::Mark mark = {.function = 0, .offset = 1, .id = id};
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

bool has_marks(wasm::Bytes module) {
  return wasm::find_section(wasm::read_sections(module), wasm::SectionId::custom,
                            wasm::kTraceInstSection) != nullptr;
}

void observe_module(void* native_module, OwnedBytes* bytes) {
  Capture& state = capture();
  // A streamed module has no bytes at first.
  if (bytes->size == 0) return state.original_set_wire_bytes(native_module, bytes);
  if (state.on_trial) state.trial_module_size = bytes->size;
  try {
    state.pinned.set(bytes->data, has_marks({bytes->data, bytes->size}));
    for (const wasm::NamedMarker& marker : wasm::read_named_markers({bytes->data, bytes->size})) {
      state.sites.add_name(marker);
    }
    if (state.engine.restore_marks != nullptr) state.engine.restore_marks(native_module, *bytes);
  } catch (const std::exception& error) {
    warn_of_loss(fmt::format("V8 ignores the marks of a wasm module of {} bytes: {}", bytes->size,
                             error.what()));
  }
  state.original_set_wire_bytes(native_module, bytes);
}

void* compile(void* result, CompilationUnit* unit, void* environment,
              const WireBytesStorage* storage, void* fifth, void* sixth, void* seventh) {
  Capture& state = capture();
  const Tier requested = unit->tier;
  if (state.on_trial) {
    state.trial_unit_is_known =
        unit->function == 0 && (requested == Tier::baseline || requested == Tier::optimized);
    if (state.trial_unit_is_known) unit->tier = state.trial_tier;
  }
  // V8 asks again only each time that the function's heat has doubled.
  if (unit->tier == Tier::optimized && state.engine.quirks.optimizer_drops_marks &&
      state.pinned.contains(storage->module_start())) {
    unit->tier = Tier::baseline;
  }
  state.original_compile(result, unit, environment, storage, fifth, sixth, seventh);
  unit->tier = requested;
  return result;
}

/// Probes hold addresses of this process, so their code must not reach a cache. An empty result is
/// V8's own way to say that there is nothing to keep.
OwnedBytes* serialize_nothing(OwnedBytes* result, void* /*module*/) {
  *result = {};
  return result;
}

template <typename Function>
void replace(Function* function, Function* replacement) {
  replace_function(reinterpret_cast<void*>(function), reinterpret_cast<void*>(replacement));
}

template <typename Function>
Function* preserve(Function* function) {
  return reinterpret_cast<Function*>(preserve_function(reinterpret_cast<void*>(function)));
}

void try_mark(Tier tier, const RunModule& run_module) {
  Capture& state = capture();
  // With an id of its own, each trial is a module that V8 has not compiled yet.
  const uint32_t id = kTrialId + static_cast<uint32_t>(tier);
  const std::vector<uint8_t> module = trial_module(id);
  state.trial_tier = tier;
  state.on_trial = true;
  run_module(module);
  state.on_trial = false;
  if (state.trial_module_size != module.size() || !state.trial_unit_is_known ||
      state.trial_id != id) {
    throw Exception(fmt::format(
        "a trial mark did not arrive from the {} compiler; try without V8 flags of your own",
        tier == Tier::baseline ? "baseline" : "optimizing"));
  }
}

}  // namespace

void install_hooks(const Engine& engine) {
  Capture& state = capture();
  state.engine = engine;
  state.original_set_wire_bytes = preserve(engine.set_wire_bytes);
  state.original_compile = preserve(engine.compile);
  replace(engine.set_wire_bytes, observe_module);
  replace(engine.compile, compile);
  if (!engine.quirks.optimizer_drops_marks) replace(engine.serialize, serialize_nothing);
  replace(engine.emit_trace_instruction, emit_mark);
}

void check_capture(const RunModule& run_module) {
  try_mark(Tier::baseline, run_module);
  try_mark(Tier::optimized, run_module);
}

}  // namespace jitprobe::v8
