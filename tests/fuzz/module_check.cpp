#include "tests/fuzz/module_check.h"

#include <algorithm>

#include "tests/fuzz/transcript.h"
#include "wasm_markers/inspect.h"
#include "wasm_markers/instrument/instrument.h"
#include "wasm_markers/module_marks.h"
#include "wasm_markers/walker.h"

namespace jitprobe::fuzz {
namespace {

using namespace wasm;

bool accepts(auto step) {
  try {
    step();
    return true;
  } catch (const Exception& refusal) {
    require_safe_for_terminal(refusal.what());
    return false;
  }
}

void walk(Bytes bytes) {
  const Module module = read_module(bytes);
  for (const Function& function : std::span(module.functions).subspan(module.imported_functions)) {
    for (Walker walker(function.code()); !walker.done();) mnemonic(walker.next().opcode);
  }
}

/// It may refuse even what was just instrumented, if that called through a table that it lacked.
void read_marks(Bytes bytes) {
  accepts([&] { read_named_markers(bytes); });
  accepts([&] {
    std::ranges::for_each(inspect(read_module(bytes)).problems, require_safe_for_terminal);
  });
}

}  // namespace

bool check_module(std::string_view input, Uses uses) {
  const Bytes bytes(reinterpret_cast<const uint8_t*>(input.data()), input.size());
  read_marks(bytes);
  const bool is_sound = accepts([&] { walk(bytes); });

  const auto offset = static_cast<uint32_t>(input.size() % 16);
  std::vector<InstrumentOptions> choices = {
      {.functions = {"*"}, .loops = true},
      {.loops = true, .numbering = FunctionNumbering::specification},
      {.functions = {"f1"}, .at = {{"f0", offset, 7}, {"*", 0, 8}}},
  };
  if (uses == Uses::one) choices = {choices[input.size() % choices.size()]};
  for (InstrumentOptions& options : choices) {
    for (const MarkForm form : {MarkForm::calls, MarkForm::metadata}) {
      options.form = form;
      Instrumented result;
      if (!accepts([&] { result = instrument(bytes, options); })) continue;
      for (const std::string& message : result.messages) require_safe_for_terminal(message);
      walk(result.module);
      read_marks(result.module);
    }
  }
  return is_sound;
}

}  // namespace jitprobe::fuzz
