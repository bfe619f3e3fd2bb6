// jitprobe wasm instrument
#include <fmt/core.h>
#include <jitprobe/wasm_markers.h>

#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "cli/support/input.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "printer/escape.h"
#include "wasm_markers/instrument/instrument.h"
#include "wasm_markers/instrument/values.h"

namespace jitprobe::cli {
namespace {

struct Arguments {
  std::string input;
  std::string output;
  std::vector<std::string> functions;
  std::vector<std::string> exclude;
  bool counts_only = false;
  bool loops = false;
  std::vector<std::string> at;
  std::string captures;
  std::string form = "calls";
  std::string numbering = "v8";
};

/// Offsets are typed as ids are.
std::optional<uint32_t> parse_number(std::string_view text) {
  try {
    return parse_marker(text).id;
  } catch (const Exception&) {
    return std::nullopt;
  }
}

wasm::MarkAt parse_mark_at(std::string_view text) {
  const size_t equals = text.rfind('=');
  const std::optional<uint32_t> id = parse_number(text.substr(equals + 1));
  if (equals == std::string_view::npos || equals == 0 || !id) {
    throw UsageError(fmt::format(
        "--at '{}' is not FUNCTION[+OFFSET]=ID, with an ID of 32 bits like 4097 or 0x1001",
        escaped(text)));
  }
  const std::string_view place = text.substr(0, equals);
  // A name may have a plus of its own, as in `operator+`.
  if (const size_t plus = place.rfind('+'); plus != std::string_view::npos) {
    if (const std::optional<uint32_t> offset = parse_number(place.substr(plus + 1))) {
      return {std::string(place.substr(0, plus)), *offset, *id};
    }
  }
  return {std::string(place), 0, *id};
}

/// Whether `value` is `second`, and not `first`.
bool is_second(std::string_view option, std::string_view value, std::string_view first,
               std::string_view second) {
  if (value == first || value == second) return value == second;
  throw UsageError(fmt::format("{} is {} or {}, not '{}'", option, first, second, escaped(value)));
}

wasm::InstrumentOptions options_of(const Arguments& arguments) {
  wasm::InstrumentOptions options = {.functions = arguments.functions,
                                     .exclude = arguments.exclude,
                                     .counts_only = arguments.counts_only,
                                     .loops = arguments.loops,
                                     .captures = arguments.captures};
  try {
    wasm::check_captures(options.captures);
  } catch (const Exception& error) {
    throw UsageError(error.what());
  }
  std::ranges::transform(arguments.at, std::back_inserter(options.at), parse_mark_at);
  if (is_second("--as", arguments.form, "calls", "metadata")) {
    options.form = wasm::MarkForm::metadata;
  }
  if (is_second("--numbering", arguments.numbering, "v8", "spec")) {
    options.numbering = wasm::FunctionNumbering::specification;
  }
  return options;
}

wasm::Instrumented instrument_file(const std::string& path,
                                   const wasm::InstrumentOptions& options) {
  const std::vector<uint8_t> bytes = read_module_file(path);
  try {
    return wasm::instrument(bytes, options);
  } catch (const Exception& error) {
    throw Exception(fmt::format("can't instrument {}: {}", escaped(path), error.what()));
  }
}

int instrument(const Arguments& arguments) {
  const wasm::Instrumented result = instrument_file(arguments.input, options_of(arguments));
  OutputFile output(arguments.output);
  output.write({reinterpret_cast<const char*>(result.module.data()), result.module.size()});
  output.commit();
  for (const std::string& message : result.messages) say(message);
  return 0;
}

}  // namespace

Command wasm_instrument_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "instrument",
      .summary = "Put marks into an existing module",
      .usage =
          "IN.wasm -o OUT.wasm [--functions GLOB] [--exclude GLOB] [--loops] [--counts-only] [--at "
          "FUNCTION[+OFFSET]=ID] [--capture ITEMS] "
          "[--as calls|metadata] [--numbering v8|spec]",
      .example = "jitprobe wasm instrument app.wasm -o traced.wasm --functions 'parse*' --loops",
      .options = {{"IN", "", "The module", &arguments->input, true},
                  {"-o,--output", "FILE", "The module with marks", &arguments->output, true},
                  {"--functions", "GLOB",
                   "Make slices of these functions, by name or index; by default, all that are "
                   "large enough to time",
                   &arguments->functions},
                  {"--loops", "", "Mark each round of the loops in those functions, or in all",
                   &arguments->loops},
                  {"--exclude", "GLOB", "Leave these functions out", &arguments->exclude},
                  {"--counts-only", "", "Only count calls and rounds, with no events or times",
                   &arguments->counts_only},
                  {"--at", "FUNCTION[+OFFSET]=ID", "Mark one instruction", &arguments->at},
                  {"--capture", "ITEMS", "Give the marks values: 'args,results,local3,u32[arg0+8]'",
                   &arguments->captures},
                  {"--as", "calls|metadata",
                   "Calls, the default, or only a section, for SDE and simulators",
                   &arguments->form},
                  {"--numbering", "v8|spec",
                   "Whether that section leaves out imported functions, as V8 does by default",
                   &arguments->numbering}},
      .run = [arguments] { return instrument(*arguments); }};
}

}  // namespace jitprobe::cli
