#include "wasm_markers/instrument/on_load.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "wasm_markers/instrument/selection.h"
#include "wasm_markers/module_marks.h"

namespace jitprobe::wasm {

std::string on_load_text(const InstrumentOptions& options) {
  std::string captures = options.captures;
  std::ranges::replace(captures, '\n', ' ');
  return fmt::format("{}\n{}\n{}", options.counts_only ? "counts" : "slices", captures,
                     fmt::join(options.functions, "\n"));
}

std::vector<uint8_t> instrument_on_load(Bytes bytes, const std::string& text) {
  const Module module = read_module(bytes);
  const auto defined = std::span(module.functions).subspan(module.imported_functions);
  if (std::ranges::all_of(defined, is_marker_body, &Function::body)) return {};

  InstrumentOptions options = {.is_at_load = true};
  std::istringstream lines(text);
  std::string line;
  std::getline(std::getline(lines, line), options.captures);
  options.counts_only = line == "counts";
  while (std::getline(lines, line)) {
    if (matches_any_function(module, line)) options.functions.push_back(line);
  }
  if (options.functions.empty()) return {};
  return instrument(bytes, options).module;
}

}  // namespace jitprobe::wasm
