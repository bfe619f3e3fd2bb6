#include "wasm_markers/instrument/instrument.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>

#include "wasm_markers/instrument/plan.h"
#include "wasm_markers/mark_list.h"

namespace jitprobe::wasm {

Instrumented instrument(Bytes bytes, const InstrumentOptions& options) {
  const Module module = read_module(bytes);
  if (module.custom("linking") != nullptr) {
    throw Exception("this is an object file; link it, and instrument the result");
  }
  const bool as_calls = options.form == MarkForm::calls;
  if (std::ranges::count(module.exports, kMarkListSection, &Export::name) > 0 ||
      (as_calls && module.custom(kMarkListSection) != nullptr)) {
    throw Exception("the module is instrumented already; start from the original");
  }
  if (!options.captures.empty() && (!as_calls || options.counts_only)) {
    throw Exception("only timed calls have values; leave out --as metadata and --counts-only");
  }
  const Plan plan = make_plan(module, options);
  const auto write = as_calls ? write_as_calls : write_as_metadata;
  Instrumented result = plan.markers.empty() ? Instrumented{{bytes.begin(), bytes.end()}}
                                             : write(module, plan, options.numbering);
  if (plan.small_functions > 0) {
    result.messages.push_back(
        fmt::format("functions that are too small to time, and count as their callers: {} of {}; "
                    "--functions asks for any",
                    plan.small_functions, module.functions.size() - module.imported_functions));
  }
  return result;
}

}  // namespace jitprobe::wasm
