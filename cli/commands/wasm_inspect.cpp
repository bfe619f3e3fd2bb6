// jitprobe wasm inspect
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "cli/command.h"
#include "cli/support/input.h"
#include "cli/support/output.h"
#include "printer/escape.h"
#include "trace/model/health.h"
#include "trace/model/labels.h"
#include "wasm_markers/inspect.h"
#include "wasm_markers/instrument/selection.h"
#include "wasm_markers/value_type.h"
#include "wasm_markers/walker.h"

namespace jitprobe::cli {
namespace {

void append_heading(std::string& out, const wasm::Module& module, uint64_t function) {
  out += fmt::format("function {}", function);
  if (function < module.functions.size() && !module.functions[function].name.empty()) {
    append_escaped(out += ' ', module.functions[function].name);
  }
  out += '\n';
}

void append_mark(std::string& out, const wasm::InspectedMark& mark) {
  fmt::format_to(std::back_inserter(out), "  +{:<#8x} {:<20} {:#x}", mark.offset,
                 mark.opcode ? wasm::mnemonic(*mark.opcode) : "-", mark.id);
  const std::string_view name = mark.name.empty() ? trace::default_mark_name(mark.id) : mark.name;
  if (!name.empty()) append_escaped(out += ' ', name);
  const std::string_view remark = wasm::remark_on(mark.placement);
  if (!remark.empty()) out += fmt::format("  ({})", remark);
  out += '\n';
}

void list(const wasm::Module& module, const wasm::Inspection& inspection, Output& output) {
  std::optional<uint64_t> function;
  for (const wasm::InspectedMark& mark : inspection.marks) {
    if (function != mark.function) append_heading(output.buffer(), module, mark.function);
    function = mark.function;
    append_mark(output.buffer(), mark);
    output.flush_if_full();
  }
  const size_t count = inspection.marks.size();
  output.write(fmt::format("{} mark{}\n", count, count == 1 ? "" : "s"));
  for (const std::string& problem : inspection.problems) output.write("problem: " + problem + "\n");
  for (const std::string& note : inspection.notes) output.write("note: " + note + "\n");
}

std::string types_text(const wasm::ValueTypes& types) {
  std::vector<std::string_view> names;
  std::ranges::transform(wasm::type_codes(types.bytes), std::back_inserter(names), wasm::type_name);
  return fmt::format("({})", fmt::join(names, ", "));
}

void list_functions(const wasm::Module& module, Output& output) {
  for (uint32_t index = module.imported_functions; index < module.functions.size(); ++index) {
    const wasm::Function& function = module.functions[index];
    const wasm::Type& type = module.signature(function);
    output.write(fmt::format("function {} {} {} -> {}, {}, {}\n", index,
                             wasm::display_name(module, index), types_text(type.params),
                             types_text(type.results),
                             trace::quantity(function.local_count, "more local(s)"),
                             trace::quantity(function.body.size(), "byte(s)")));
    for (wasm::Walker walker(function.code()); !walker.done();) {
      const wasm::Instruction instruction = walker.next();
      if (instruction.flow != wasm::Flow::loop) continue;
      output.write(fmt::format("  loop at +{:#x}\n", instruction.offset - function.offset));
    }
  }
}

int inspect_file(const std::string& path, bool wants_functions) {
  const std::vector<uint8_t> bytes = read_module_file(path);
  wasm::Module module;
  wasm::Inspection inspection;
  try {
    module = wasm::read_module(bytes);
    inspection = wasm::inspect(module);
  } catch (const Exception& error) {
    throw Exception(fmt::format("{}: {}", escaped(path), error.what()));
  }
  Output output;
  if (wants_functions || inspection.marks.empty()) list_functions(module, output);
  if (!wants_functions) list(module, inspection, output);
  output.flush();
  return 0;
}

}  // namespace

Command wasm_inspect_command() {
  const auto path = std::make_shared<std::string>();
  const auto functions = std::make_shared<bool>();
  return {.name = "inspect",
          .summary = "List a module's functions and loops, or its marks and what V8 makes of them",
          .usage = "FILE.wasm [--functions]",
          .example = "jitprobe wasm inspect markers.wasm",
          .options = {{"FILE", "", "The module", path.get(), true},
                      {"--functions", "", "List its functions and loops also if it has marks",
                       functions.get()}},
          .run = [path, functions] { return inspect_file(*path, *functions); }};
}

}  // namespace jitprobe::cli
