#include "wasm_markers/inspect.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "wasm_markers/mark_list.h"
#include "wasm_markers/module_marks.h"
#include "wasm_markers/reachability.h"
#include "wasm_markers/trace_inst.h"
#include "wasm_markers/walker.h"

namespace jitprobe::wasm {
namespace {

constexpr Opcode kCallIndirect = 0x11;
constexpr Opcode kGlobalGet = 0x23;
constexpr Opcode kI32Const = 0x41;
constexpr uint32_t kFirstWellKnownId = 0x1001;
constexpr uint32_t kLastWellKnownId = 0x1004;

struct Explanation {
  Placement placement;
  std::string_view remark;
  std::string_view problem;  ///< empty if there is none
};

constexpr auto kExplanations = std::to_array<Explanation>({
    {Placement::plain, "", ""},
    {Placement::on_loop, "fires once, not in each turn", ""},
    {Placement::on_block_end, "fires only by falling through", ""},
    {Placement::in_empty_body, "in an empty body",
     "Node.js 22 and later drop it when they inline the function into JavaScript. Put a `nop` in "
     "the body"},
    {Placement::in_dead_code, "in dead code", "it never fires"},
    {Placement::behind_misplaced, "behind a misplaced mark", "V8 drops it"},
    {Placement::in_locals, "among the locals",
     "V8 drops it and the function's later marks. Offsets count the locals, so the first "
     "instruction is at 1 or later"},
    {Placement::inside_instruction, "inside an instruction",
     "V8 drops it and the function's later marks. Was the code changed after it was marked?"},
    {Placement::past_end, "past its function's end",
     "V8 looks for it in the functions that follow, where it can fire or hide their marks"},
    {Placement::in_no_function, "in no function", "V8 drops all marks of the module"},
});

bool is_on_instruction(const InspectedMark& mark) { return mark.placement < Placement::in_locals; }

Placement placement_on(const Instruction& instruction, const Function& function) {
  using enum Flow;
  const Flow flow = instruction.flow;
  if (function.code().rest().size() == 1) return Placement::in_empty_body;
  if (flow == loop) return Placement::on_loop;
  const bool ends_block =
      flow == end || flow == function_end || flow == delegate || flow == else_ || flow == catch_;
  return ends_block ? Placement::on_block_end : Placement::plain;
}

void place_in(const Function& function, std::span<InspectedMark> marks) {
  auto mark = marks.begin();
  bool stuck = false;  // V8 waits for each mark's offset in turn
  const auto misplace_before = [&](size_t offset, Placement placement) {
    for (; mark != marks.end() && mark->offset < offset; ++mark) {
      mark->placement = placement;
      stuck = true;
    }
  };
  misplace_before(function.locals_size, Placement::in_locals);
  Reachability reachability;
  for (Walker walker(function.code()); !walker.done() && mark != marks.end();) {
    const Instruction instruction = walker.next();
    const size_t offset = instruction.offset - function.offset;
    if (mark->offset == offset) {
      mark->opcode = instruction.opcode;
      mark->placement = placement_on(instruction, function);
      if (!reachability.live()) mark->placement = Placement::in_dead_code;
      if (stuck) mark->placement = Placement::behind_misplaced;
      ++mark;
    }
    misplace_before(offset + instruction.size, Placement::inside_instruction);
    reachability.pass(instruction, walker.labels());
  }
  misplace_before(SIZE_MAX, Placement::past_end);
}

/// `first_function` is the one that the section calls 0.
std::vector<InspectedMark> place(const Module& module, std::span<const Mark> marks,
                                 uint64_t first_function) {
  std::vector<InspectedMark> placed;
  placed.reserve(marks.size());
  for (const Mark& mark : marks) {
    placed.push_back({first_function + mark.function, mark.offset, mark.id, "", std::nullopt,
                      Placement::in_no_function});
  }
  for (auto first = placed.begin(); first != placed.end();) {
    const uint64_t index = first->function;
    const auto last =
        std::ranges::upper_bound(first, placed.end(), index, {}, &InspectedMark::function);
    if (index >= module.imported_functions && index < module.functions.size()) {
      place_in(module.functions[index], {first, last});
    }
    first = last;
  }
  return placed;
}

/// Places the marks as V8 numbers functions, unless they fit only the specification's numbers.
void place_by_numbering(const Module& module, std::span<const Mark> marks, Inspection& result) {
  const uint32_t imports = module.imported_functions;
  result.marks = place(module, marks, imports);
  if (imports == 0 || marks.empty()) return;
  std::vector<InspectedMark> as_specified = place(module, marks, 0);
  if (!std::ranges::all_of(as_specified, is_on_instruction)) return;
  if (std::ranges::all_of(result.marks, is_on_instruction)) {
    result.notes.push_back(fmt::format(
        "V8 does not count imported functions, of which there are {}; the specification and wabt "
        "do. The marks fit both ways, and are listed where V8 puts them",
        imports));
    return;
  }
  result.marks = std::move(as_specified);
  result.problems.push_back(fmt::format(
      "the section counts imported functions, as the specification does, and the marks are listed "
      "that way. V8 does not: it takes each index for {} higher, and misplaces or drops the marks",
      imports));
}

std::vector<Mark> read_section_marks(const Module& module, Inspection& result) {
  const Section* first = module.custom(kTraceInstSection);
  if (first == nullptr) return {};
  for (const Section& section : module.sections) {
    if (section.name != kTraceInstSection || &section == first) continue;
    result.problems.push_back(
        fmt::format("V8 reads only the first section of marks, and not the one at offset {:#x}",
                    section.offset));
  }
  const Section* code = module.section(SectionId::code);
  if (code != nullptr && code->offset < first->offset) {
    result.problems.push_back(fmt::format(
        "V8 ignores the section of marks at offset {:#x}, as it is behind the code. Binaryen moves "
        "it there and leaves its offsets stale: add marks after wasm-opt has run",
        first->offset));
  }
  try {
    return decode_marks(first->content);
  } catch (const Exception& error) {
    result.problems.push_back(
        fmt::format("V8 drops all marks, as their section is malformed: {}", error.what()));
    return {};
  }
}

void name_marks(const Module& module, std::span<const ListedMarker> listed,
                std::span<InspectedMark> marks) {
  std::unordered_map<uint32_t, std::string_view> names;
  for (const Marker& marker : listed) names.emplace(marker.id, marker.name);
  std::unordered_map<uint64_t, std::string_view> marker_names;
  for (const Export& exported : module.exports) {
    if (exported.kind == ExternalKind::function && !is_positional_name(exported.name) &&
        exported.name.size() <= kMaxMarkerNameBytes &&
        is_marker_body(module.functions[exported.index].body)) {
      marker_names.emplace(exported.index, exported.name);
    }
  }
  for (InspectedMark& mark : marks) {
    if (marker_names.contains(mark.function)) mark.name = marker_names[mark.function];
    if (names.contains(mark.id)) mark.name = names[mark.id];
  }
}

void explain_placements(Inspection& result) {
  for (const auto& [placement, remark, problem] : kExplanations) {
    const auto count = std::ranges::count(result.marks, placement, &InspectedMark::placement);
    if (problem.empty() || count == 0) continue;
    const auto first = std::ranges::find(result.marks, placement, &InspectedMark::placement);
    result.problems.push_back(
        fmt::format("the mark at {}+{:#x}{} is {}: {}", first->function, first->offset,
                    count > 1 ? fmt::format(", like {} more,", count - 1) : "", remark, problem));
  }
}

void explain_swapped_ids(Inspection& result) {
  for (uint32_t meant = kFirstWellKnownId; meant <= kLastWellKnownId; ++meant) {
    const uint32_t swapped = __builtin_bswap32(meant);
    // A name shows that the id was chosen as it is.
    const auto found = std::ranges::find_if(result.marks, [&](const InspectedMark& mark) {
      return mark.name.empty() && (mark.id == swapped || mark.id == swapped >> 16);
    });
    if (found == result.marks.end()) continue;
    result.problems.push_back(
        fmt::format("the id {:#x} looks like {:#x} with its bytes swapped, as the widely copied "
                    "getTraceFunctions writes it. V8 reads ids as little-endian",
                    found->id, meant));
  }
}

/// The first immediate, or the second, of an instruction whose opcode is one byte.
uint32_t immediate_of(const Module& module, const Instruction& instruction, int position) {
  Reader reader(module.bytes.subspan(instruction.offset + 1), instruction.offset + 1);
  for (; position > 0; --position) reader.leb128();
  return reader.leb128();
}

/// A mark is `i32.const SLOT`, then `call_indirect` through `table`. It may stand in an `if` that
/// starts by reading the global `missed`.
void find_calls_in(const Module& module, uint32_t index, uint32_t table, uint32_t missed,
                   std::span<const ListedMarker> listed, std::vector<InspectedMark>& marks) {
  const Function& function = module.functions[index];
  size_t first_waiting = marks.size();
  std::optional<Instruction> guard;
  Walker walker(function.code());
  const auto next = [&] { return walker.done() ? std::nullopt : std::optional(walker.next()); };
  for (std::optional<Instruction> current = next(); current;) {
    const std::optional<Instruction> following = next();
    if (current->opcode == kI32Const && following && following->opcode == kCallIndirect &&
        immediate_of(module, *following, 1) == table) {
      const uint32_t slot = immediate_of(module, *current, 0);
      if (slot >= listed.size()) {
        throw Exception(fmt::format("the mark at offset {:#x} is missing from the section {}",
                                    current->offset, kMarkListSection));
      }
      marks.push_back({index,
                       static_cast<uint32_t>(guard.value_or(*current).offset - function.offset),
                       listed[slot].id, listed[slot].name, std::nullopt});
      if (std::exchange(guard, std::nullopt)) next();  // its `end`
      current = next();
      continue;
    }
    if (current->opcode == kGlobalGet && immediate_of(module, *current, 0) == missed)
      guard = current;
    while (!guard && first_waiting < marks.size()) marks[first_waiting++].opcode = current->opcode;
    current = following;
  }
}

void find_calls(const Module& module, std::span<const ListedMarker> listed, Inspection& result) {
  const auto table = std::ranges::find(module.exports, kMarkListSection, &Export::name);
  if (table == module.exports.end() || table->kind != ExternalKind::table) return;
  for (uint32_t index = module.imported_functions; index < module.functions.size(); ++index) {
    find_calls_in(module, index, table->index, module.globals.size() - 1, listed, result.marks);
  }
  result.notes.emplace_back(
      "marks that are calls work in every tier and with streaming compilation. Their offsets are "
      "those of this module, not of the original");
}

void check_code(const Module& module) {
  for (const Function& function : std::span(module.functions).subspan(module.imported_functions)) {
    for (Walker walker(function.code()); !walker.done();) walker.next();
  }
}

}  // namespace

Inspection inspect(const Module& module) {
  check_code(module);
  const Section* list = module.custom(kMarkListSection);
  const auto listed =
      list == nullptr ? std::vector<ListedMarker>() : decode_mark_list(list->content);

  Inspection result;
  place_by_numbering(module, read_section_marks(module, result), result);
  name_marks(module, listed, result.marks);
  explain_placements(result);
  explain_swapped_ids(result);
  if (!result.marks.empty()) {
    result.notes.emplace_back(
        "V8 reads the section of marks only with its flag for instruction tracing, and never in "
        "streaming compilation. The optimizing tier of Node.js 24 and later and of Chromium drops "
        "marks. `jitprobe record` sees to all three");
  }
  find_calls(module, listed, result);
  return result;
}

std::string_view remark_on(Placement placement) {
  return std::ranges::find(kExplanations, placement, &Explanation::placement)->remark;
}

}  // namespace jitprobe::wasm
