// Marks as calls through a table. All that is new goes behind what was there, so no index changes.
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

#include "wasm_markers/instrument/module_writer.h"
#include "wasm_markers/instrument/plan.h"
#include "wasm_markers/instrument/selection.h"
#include "wasm_markers/mark_list.h"
#include "wasm_markers/trace_inst.h"

namespace jitprobe::wasm {
namespace {

constexpr uint8_t kBlock = 0x02;
constexpr uint8_t kTry = 0x06;
constexpr uint8_t kRethrow = 0x09;
constexpr uint8_t kThrowRef = 0x0a;
constexpr uint8_t kEnd = 0x0b;
constexpr uint8_t kReturn = 0x0f;
constexpr uint8_t kCallIndirect = 0x11;
constexpr uint8_t kCatchAll = 0x19;
constexpr uint8_t kTryTable = 0x1f;
constexpr uint8_t kGlobalGet = 0x23;
constexpr uint8_t kGlobalSet = 0x24;
constexpr uint8_t kI32Const = 0x41;
constexpr uint8_t kI32Add = 0x6a;

constexpr uint8_t kNoResults = 0x40;
constexpr uint8_t kFunctionType = 0x60;
constexpr uint8_t kExnRef = 0x69;
constexpr uint8_t kFuncRef = 0x70;
constexpr uint8_t kI32 = 0x7f;

constexpr uint8_t kMutable = 1;
constexpr uint8_t kNoMaximum = 0;
constexpr uint8_t kActiveInTable = 2;
constexpr uint8_t kFunctionElements = 0;
constexpr uint8_t kCatchAllRef = 3;
constexpr uint8_t kLabelNames = 3;

/// Limits of the WebAssembly JavaScript interface.
constexpr size_t kMaxBodyBytes = 7'654'321;
constexpr size_t kMaxSlots = 10'000'000;
/// No point adds more than this, but for a long type.
constexpr size_t kMaxPointBytes = 32;

void emit(Buffer& out, std::initializer_list<uint8_t> bytes) { append(out, bytes); }

void append_signed(Buffer& out, uint32_t value) {
  constexpr uint8_t kSign = 0x40;
  append_leb128(out, value);
  if ((out.back() & kSign) == 0) return;
  out.back() |= kMoreFollows;
  out.push_back(0);
}

class CallWriter {
 public:
  CallWriter(const Module& module, const Plan& plan, FunctionNumbering numbering)
      : module_(module),
        plan_(plan),
        numbering_(numbering),
        writer_(module),
        mark_type_(static_cast<uint32_t>(module.types.size())),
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
    write_code();
    declare_table();
    writer_.extend(SectionId::types, static_cast<uint32_t>(1 + block_types_.size()), new_types_);
    drop_stale_sections(module_, writer_);
    for (const Section& section : module_.sections) update_custom(section);
    writer_.add_last(kMarkListSection, encode_mark_list(plan_.markers));
    return writer_.finish();
  }

 private:
  /// From `offset` on, a body's bytes have moved by `bytes`.
  struct Shift {
    uint32_t offset;
    uint32_t bytes;
  };

  void write_code() {
    const Section& section = *module_.section(SectionId::code);
    size_t room = section.content.rest().size() + kMaxPointBytes;
    for (const std::vector<Point>& points : plan_.points) room += points.size() * kMaxPointBytes;
    Buffer code;
    code.reserve(room);
    const auto functions = static_cast<uint32_t>(module_.functions.size());
    append_leb128(code, functions - module_.imported_functions + 1);
    for (uint32_t function = module_.imported_functions; function < functions; ++function) {
      write_body(function);
      append_sized(code, body_);
    }
    write_placeholder();
    append_sized(code, body_);
    writer_.replace(section, std::move(code));
  }

  void write_body(uint32_t index) {
    const Function& function = module_.functions[index];
    body_.clear();
    uint32_t copied = 0;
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

  /// What all slots hold at first. It counts its calls.
  void write_placeholder() {
    body_ = {0, kGlobalGet};
    append_leb128(body_, module_.globals.size());
    emit(body_, {kI32Const, 1, kI32Add, kGlobalSet});
    append_leb128(body_, module_.globals.size());
    emit(body_, {kEnd});
  }

  void mark(uint32_t slot) {
    emit(body_, {kI32Const});
    append_signed(body_, slot);
    emit(body_, {kCallIndirect});
    append_leb128(body_, mark_type_);
    append_leb128(body_, module_.tables.size());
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
      const auto next = static_cast<uint32_t>(mark_type_ + 1 + block_types_.size());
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
    Buffer function;
    append_leb128(function, mark_type_);
    writer_.extend(SectionId::functions, 1, function);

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
    const auto placeholder = static_cast<uint32_t>(module_.functions.size());
    for (uint32_t slot = 0; slot < slots; ++slot) append_leb128(elements, placeholder);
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
  uint32_t mark_type_;
  Buffer new_types_ = {kFunctionType, 0, 0};
  /// For a function type with several results, the type that has those and no parameters.
  std::map<uint32_t, uint32_t> block_types_;
  std::vector<std::vector<Shift>> shifts_;
  Buffer body_;
};

}  // namespace

Instrumented write_as_calls(const Module& module, const Plan& plan, FunctionNumbering numbering) {
  return CallWriter(module, plan, numbering).write();
}

}  // namespace jitprobe::wasm
