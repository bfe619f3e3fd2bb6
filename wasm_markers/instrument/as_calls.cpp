// Marks as calls through a table. All that is new goes behind what was there, so no index changes.
// Each call stands in an `if` of its own, which skips it once it is plain that nobody records.
//
// The body of a slice goes into a block, which takes the place of the function's own label: each
// branch that left the function now arrives at the exit mark, with the label that it had. Where the
// module catches exceptions, that block also marks those that pass.
//
//   enter                 enter                     enter
//   block                 try                       block (result exnref)
//     BODY                  BODY                      try_table (catch_all_ref 0) BODY end
//   end                   catch_all                   exit; return
//   exit                    unwind; rethrow 0       end
//                         end; exit                 unwind; throw_ref
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "wasm_markers/instrument/code.h"
#include "wasm_markers/instrument/plan.h"
#include "wasm_markers/instrument/selection.h"
#include "wasm_markers/mark_list.h"
#include "wasm_markers/trace_inst.h"
#include "wasm_markers/value_type.h"

namespace jitprobe::wasm {
namespace {

using namespace op;

constexpr uint8_t kNoResults = 0x40;
constexpr uint8_t kFunctionType = 0x60;
constexpr uint8_t kExnRef = 0x69;
constexpr uint8_t kFuncRef = 0x70;

constexpr uint8_t kMutable = 1;
constexpr uint8_t kNoMaximum = 0;
constexpr uint8_t kActiveInTable = 2;
constexpr uint8_t kFunctionElements = 0;
constexpr uint8_t kCatchAllRef = 3;
constexpr uint8_t kLabelNames = 3;

/// Limits of the WebAssembly JavaScript interface.
constexpr size_t kMaxBodyBytes = 7'654'321;
constexpr size_t kMaxSlots = 10'000'000;
/// No point adds more than this, but for a long type or for values.
constexpr size_t kMaxPointBytes = 48;

class CallWriter {
 public:
  CallWriter(const Module& module, const Plan& plan, FunctionNumbering numbering)
      : module_(module),
        plan_(plan),
        numbering_(numbering),
        writer_(module),
        first_type_(static_cast<uint32_t>(module.types.size())),
        shifts_(module.functions.size()) {}

  Instrumented write() && {
    if (plan_.markers.size() > kMaxSlots) {
      throw Exception(fmt::format("{} marks are more than a table holds; choose fewer functions",
                                  plan_.markers.size()));
    }
    if (plan_.skips_start) {
      writer_.say(
          "left the start function unmarked, since it runs before calls can be connected; "
          "--as metadata marks it");
    }
    number_signatures();
    write_code();
    declare_table();
    writer_.extend(SectionId::types, static_cast<uint32_t>(signatures_ + block_types_.size()),
                   new_types_);
    drop_stale_sections(module_, writer_);
    for (const Section& section : module_.sections) update_custom(section);
    const ValuesOf values_of = [&](uint32_t slot) {
      return std::span(plan_.captured_by(slot).values);
    };
    writer_.add_last(kMarkListSection,
                     encode_mark_list(plan_.markers, plan_.captured.empty() ? nullptr : values_of));
    return writer_.finish();
  }

 private:
  /// From `offset` on, a body's bytes have moved by `bytes`.
  struct Shift {
    uint32_t offset;
    uint32_t bytes;
  };

  /// Marks with the same arguments share a type and a placeholder.
  void number_signatures() {
    std::map<Buffer, uint32_t> numbers;
    for (uint32_t slot = 0; slot < plan_.markers.size(); ++slot) {
      const auto [entry, is_new] =
          numbers.emplace(parameters_for(plan_.captured_by(slot).values), numbers.size());
      signature_of_.push_back(entry->second);
      if (!is_new) continue;
      emit(new_types_, {kFunctionType});
      append_sized(new_types_, entry->first);
      emit(new_types_, {0});
    }
    signatures_ = static_cast<uint32_t>(numbers.size());
  }

  void write_code() {
    const Section& section = *module_.section(SectionId::code);
    size_t room = section.content.rest().size() + kMaxPointBytes;
    for (const std::vector<Point>& points : plan_.points) room += points.size() * kMaxPointBytes;
    Buffer code;
    code.reserve(room);
    const auto functions = static_cast<uint32_t>(module_.functions.size());
    append_leb128(code, functions - module_.imported_functions + signatures_);
    for (uint32_t function = module_.imported_functions; function < functions; ++function) {
      write_body(function);
      append_sized(code, body_);
    }
    write_placeholder();
    for (uint32_t i = 0; i < signatures_; ++i) append_sized(code, body_);
    writer_.replace(section, std::move(code));
  }

  void write_body(uint32_t index) {
    const Function& function = module_.functions[index];
    function_ = &function;
    write_locals(index);
    uint32_t copied = function.locals_size;
    for (const Point& point : plan_.points[index]) {
      if (point.kind == PointKind::branch_exit || point.kind == PointKind::conditional_exit)
        continue;
      append(body_, function.body.subspan(copied, point.offset - copied));
      copied = point.offset;
      if (point.kind == PointKind::end) {
        close_slice(point.marker);
      } else {
        mark(point.marker);
        if (point.kind == PointKind::entry) open_slice(function);
      }
      shifts_[index].push_back({copied, static_cast<uint32_t>(body_.size() - copied)});
    }
    append(body_, function.body.subspan(copied));
    if (body_.size() > kMaxBodyBytes) {
      throw Exception(fmt::format("with marks, {} is larger than engines accept; leave it out",
                                  display_name(module_, index)));
    }
  }

  /// Results that a mark shows wait in new locals.
  void write_locals(uint32_t index) {
    const Bytes locals = function_->body.first(function_->locals_size);
    body_.clear();
    if (std::ranges::none_of(plan_.points[index], [&](const Point& point) {
          return plan_.captured_by(point.marker).has_results();
        })) {
      return append(body_, locals);
    }
    const ValueTypes& results = module_.signature(*function_).results;
    Reader old(locals);
    append_leb128(body_, old.leb128() + results.count);
    append(body_, old.rest());
    for (Reader types(results.bytes); !types.at_end();) {
      emit(body_, {1});
      append(body_, read_value_type(types));
    }
  }

  /// What all slots hold at first. It counts its calls.
  void write_placeholder() {
    body_ = {0};
    emit_with(kGlobalGet, module_.globals.size());
    emit(body_, {kI32Const, 1, kI32Add});
    emit_with(kGlobalSet, module_.globals.size());
    emit(body_, {kEnd});
  }

  void emit_with(uint8_t opcode, uint32_t index) {
    emit(body_, {opcode});
    append_leb128(body_, index);
  }

  void mark(uint32_t slot) {
    const Captured& captured = plan_.captured_by(slot);
    const Type& type = module_.signature(*function_);
    const uint32_t first_result = type.params.count + function_->local_count;
    const uint32_t results = captured.has_results() ? type.results.count : 0;
    for (uint32_t i = results; i-- > 0;) emit_with(kLocalSet, first_result + i);
    emit_with(kGlobalGet, module_.globals.size());
    emit(body_, {kI32Const});
    append_signed(body_, kMostMissedMarks);
    emit(body_, {kI32LtU, kIf, kNoResults});
    push_arguments(body_, module_, captured, first_result);
    emit(body_, {kI32Const});
    append_signed(body_, slot);
    emit_with(kCallIndirect, first_type_ + signature_of_[slot]);
    append_leb128(body_, module_.tables.size());
    emit(body_, {kEnd});
    for (uint32_t i = 0; i < results; ++i) emit_with(kLocalGet, first_result + i);
  }

  void open_slice(const Function& function) {
    switch (plan_.catching) {
      case Catching::none: emit(body_, {kBlock}); break;
      case Catching::legacy: emit(body_, {kTry}); break;
      case Catching::try_table: emit(body_, {kBlock, kExnRef, kTryTable}); break;
    }
    write_block_type(function);
    if (plan_.catching == Catching::try_table) emit(body_, {1, kCatchAllRef, 0});
  }

  void close_slice(uint32_t exit) {
    if (plan_.catching == Catching::legacy) {
      emit(body_, {kCatchAll});
      mark(plan_.unwind_marker);
      emit(body_, {kRethrow, 0});
    }
    emit(body_, {kEnd});
    mark(exit);
    if (plan_.catching == Catching::try_table) {
      emit(body_, {kReturn, kEnd});
      mark(plan_.unwind_marker);
      emit(body_, {kThrowRef});
    }
  }

  void write_block_type(const Function& function) {
    const ValueTypes& results = module_.signature(function).results;
    if (results.count == 0) {
      emit(body_, {kNoResults});
    } else if (results.count == 1) {
      append(body_, results.bytes);
    } else {
      const auto next = static_cast<uint32_t>(first_type_ + signatures_ + block_types_.size());
      const auto [type, is_new] = block_types_.emplace(function.type, next);
      append_signed(body_, type->second);
      if (!is_new) return;
      emit(new_types_, {kFunctionType, 0});
      append_leb128(new_types_, results.count);
      append(new_types_, results.bytes);
    }
  }

  void declare_table() {
    const auto slots = static_cast<uint32_t>(plan_.markers.size());
    Buffer functions;
    for (uint32_t i = 0; i < signatures_; ++i) append_leb128(functions, first_type_ + i);
    writer_.extend(SectionId::functions, signatures_, functions);

    Buffer table = {kFuncRef, kNoMaximum};
    append_leb128(table, slots);
    writer_.extend(SectionId::tables, 1, table);
    writer_.extend(SectionId::globals, 1, Buffer{kI32, kMutable, kI32Const, 0, kEnd});

    Buffer exports;
    append_name(exports, kMarkListSection);
    emit(exports, {static_cast<uint8_t>(ExternalKind::table)});
    append_leb128(exports, module_.tables.size());
    append_name(exports, kMissedMarksExport);
    emit(exports, {static_cast<uint8_t>(ExternalKind::global)});
    append_leb128(exports, module_.globals.size());
    writer_.extend(SectionId::exports, 2, exports);

    Buffer elements = {kActiveInTable};
    append_leb128(elements, module_.tables.size());
    emit(elements, {kI32Const, 0, kEnd, kFunctionElements});
    append_leb128(elements, slots);
    const auto placeholders = static_cast<uint32_t>(module_.functions.size());
    for (const uint32_t signature : signature_of_)
      append_leb128(elements, placeholders + signature);
    writer_.extend(SectionId::elements, 1, elements);
  }

  void update_custom(const Section& section) {
    const std::string_view name = section.name;
    try {
      if (name.starts_with(".debug_") || name == "external_debug_info") {
        writer_.drop(section, "DWARF holds offsets in the code; --as metadata keeps it");
      } else if (name.starts_with("metadata.code.")) {
        move_annotations(section);
      } else if (name == "name") {
        drop_label_names(section);
      }
    } catch (const Exception& error) {
      // Engines run a module whose custom sections are malformed.
      writer_.say(fmt::format("a custom section is left as it is: {}", error.what()));
    }
  }

  /// Branch hints, older marks and their kin: by function, a list of offsets with some bytes each.
  void move_annotations(const Section& section) {
    const bool holds_marks = section.name == kTraceInstSection;
    if (holds_marks && (&section != module_.custom(kTraceInstSection) ||
                        section.offset > module_.section(SectionId::code)->offset)) {
      return;  // It is dropped.
    }
    const uint64_t first = holds_marks ? first_numbered(module_, numbering_) : 0;
    Reader old = section.content;
    Buffer content;
    const auto copy_number = [&] {
      const uint32_t number = old.leb128();
      append_leb128(content, number);
      return number;
    };
    for (uint32_t functions = copy_number(); functions > 0; --functions) {
      const uint64_t function = first + copy_number();
      for (uint32_t count = copy_number(); count > 0; --count) {
        append_leb128(content, moved(function, old.leb128()));
        append_sized(content, old.sized().rest());
      }
    }
    writer_.replace(section, std::move(content));
  }

  uint32_t moved(uint64_t function, uint32_t offset) const {
    if (function >= shifts_.size()) return offset;
    const std::vector<Shift>& shifts = shifts_[function];
    const auto next = std::ranges::upper_bound(shifts, offset, {}, &Shift::offset);
    return next == shifts.begin() ? offset : offset + std::prev(next)->bytes;
  }

  void drop_label_names(const Section& section) {
    Buffer content;
    bool had_labels = false;
    for (Reader old = section.content; !old.at_end();) {
      const uint8_t kind = old.byte();
      const Bytes names = old.sized().rest();
      if (kind == kLabelNames) {
        had_labels = true;
      } else {
        content.push_back(kind);
        append_sized(content, names);
      }
    }
    if (!had_labels) return;
    writer_.replace(section, std::move(content));
    writer_.say("dropped the names of labels, since new blocks change their numbers");
  }

  const Module& module_;
  const Plan& plan_;
  FunctionNumbering numbering_;
  ModuleWriter writer_;
  uint32_t first_type_;
  uint32_t signatures_ = 0;
  std::vector<uint32_t> signature_of_;  ///< by slot
  Buffer new_types_;
  /// For a function type with several results, the type that has those and no parameters.
  std::map<uint32_t, uint32_t> block_types_;
  std::vector<std::vector<Shift>> shifts_;
  const Function* function_ = nullptr;
  Buffer body_;
};

}  // namespace

Instrumented write_as_calls(const Module& module, const Plan& plan, FunctionNumbering numbering) {
  return CallWriter(module, plan, numbering).write();
}

}  // namespace jitprobe::wasm
