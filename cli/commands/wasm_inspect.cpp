// jitprobe wasm inspect
#include <fmt/core.h>

#include <iterator>
#include <memory>

#include "cli/command.h"
#include "cli/support/input.h"
#include "cli/support/output.h"
#include "printer/escape.h"
#include "trace/model/labels.h"
#include "wasm_markers/inspect.h"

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

int inspect_file(const std::string& path) {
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
  list(module, inspection, output);
  output.flush();
  return 0;
}

}  // namespace

Command wasm_inspect_command() {
  const auto path = std::make_shared<std::string>();
  return {.name = "inspect",
          .summary = "List a module's marks, and why V8 would ignore or misplace them",
          .usage = "FILE.wasm",
          .example = "jitprobe wasm inspect markers.wasm",
          .options = {{"FILE", "", "The module", path.get(), true}},
          .run = [path] { return inspect_file(*path); }};
}

}  // namespace jitprobe::cli
