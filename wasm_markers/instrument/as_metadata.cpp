// Marks as entries of the section that V8 reads. It allows one mark on an instruction, and has no
// way to say "only if the branch is taken".
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "runtime/mark_names.h"
#include "wasm_markers/instrument/module_writer.h"
#include "wasm_markers/instrument/plan.h"
#include "wasm_markers/instrument/selection.h"
#include "wasm_markers/mark_list.h"
#include "wasm_markers/trace_inst.h"

namespace jitprobe::wasm {
namespace {

/// The ids in one function, by offset.
using FunctionMarks = std::map<uint32_t, uint32_t>;

bool bounds_slice(const Point& point) {
  return point.kind != PointKind::at && point.kind != PointKind::loop;
}

class Omissions {
 public:
  void add(uint32_t function) {
    if (count_++ == 0) first_ = function;
  }

  void report(const Module& module, ModuleWriter& writer, std::string_view what) const {
    if (count_ == 0) return;
    writer.say(fmt::format("{}: {}, the first in {}; --as calls has no such limit", what, count_,
                           display_name(module, first_)));
  }

 private:
  size_t count_ = 0;
  uint32_t first_ = 0;
};

class MetadataWriter {
 public:
  MetadataWriter(const Module& module, const Plan& plan, FunctionNumbering numbering)
      : module_(module),
        plan_(plan),
        first_numbered_(first_numbered(module, numbering)),
        writer_(module),
        marks_(module.functions.size()) {}

  Instrumented write() && {
    drop_stale_sections(module_, writer_);
    take_old_marks();
    std::vector<Mark> all;
    for (uint32_t function = module_.imported_functions; function < marks_.size(); ++function) {
      add_requested(function);
      add_slice(function);
      add_loops(function);
      for (const auto& [offset, id] : std::exchange(marks_[function], {})) {
        all.push_back({function - first_numbered_, offset, id});
      }
    }
    writer_.add_before_code(kTraceInstSection, encode_marks(all));
    write_names();
    entries_only_.report(module_, writer_,
                         "functions with a mark at the entry only, since an exit can't take one");
    crowded_.report(module_, writer_,
                    "entries and loops left out, since an instruction takes only one mark");
    return writer_.finish();
  }

 private:
  void take_old_marks() {
    const Section* old = module_.custom(kTraceInstSection);
    if (old == nullptr || old->offset > module_.section(SectionId::code)->offset) return;
    for (const Mark& mark : decode_marks(old->content)) {
      const uint64_t function = uint64_t{mark.function} + first_numbered_;
      if (function < module_.imported_functions || function >= marks_.size()) {
        throw Exception(fmt::format(
            "the section at offset {:#x} marks function {}, which has no code; try the other "
            "--numbering",
            old->offset, mark.function));
      }
      marks_[function].emplace(mark.offset, mark.id);
    }
    writer_.drop(*old);
  }

  uint32_t id_of(const Point& point) const { return plan_.markers[point.marker].id; }

  void add_requested(uint32_t function) {
    for (const Point& point : plan_.points[function]) {
      if (point.kind != PointKind::at) continue;
      const uint32_t id = marks_[function].emplace(point.offset, id_of(point)).first->second;
      if (id == id_of(point)) continue;
      throw Exception(fmt::format(
          "{}+{:#x} has the mark {:#x} already, and an instruction takes only one; choose another "
          "offset, or --as calls",
          display_name(module_, function), point.offset, id));
    }
  }

  /// A slice needs all of its marks. Failing that, the entry becomes a plain mark.
  void add_slice(uint32_t function) {
    const std::vector<Point>& points = plan_.points[function];
    FunctionMarks& marks = marks_[function];
    FunctionMarks slice;
    const bool is_whole = std::ranges::all_of(points, [&](const Point& point) {
      return !bounds_slice(point) ||
             (point.kind != PointKind::conditional_exit && !marks.contains(point.offset) &&
              slice.emplace(point.offset, id_of(point)).second);
    });
    if (is_whole) {
      marks.merge(slice);
      return;
    }
    const Point& entry = points.front();
    markers_[entry.marker].name.replace(0, mark_names::kEnter.size(), "call ");
    (marks.emplace(entry.offset, id_of(entry)).second ? entries_only_ : crowded_).add(function);
  }

  void add_loops(uint32_t function) {
    for (const Point& point : plan_.points[function]) {
      if (point.kind != PointKind::loop) continue;
      if (!marks_[function].emplace(point.offset, id_of(point)).second) crowded_.add(function);
    }
  }

  void write_names() {
    std::vector<Marker> named;
    if (const Section* old = module_.custom(kMarkListSection)) {
      std::ranges::copy(decode_mark_list(old->content), std::back_inserter(named));
      writer_.drop(*old);
    }
    std::ranges::copy_if(markers_, std::back_inserter(named),
                         [](const Marker& marker) { return !marker.name.empty(); });
    if (!named.empty()) writer_.add_last(kMarkListSection, encode_mark_list(named));
  }

  const Module& module_;
  const Plan& plan_;
  uint32_t first_numbered_;
  ModuleWriter writer_;
  std::vector<FunctionMarks> marks_;
  std::vector<Marker> markers_ = plan_.markers;
  Omissions entries_only_;
  Omissions crowded_;
};

}  // namespace

Instrumented write_as_metadata(const Module& module, const Plan& plan,
                               FunctionNumbering numbering) {
  return MetadataWriter(module, plan, numbering).write();
}

}  // namespace jitprobe::wasm
