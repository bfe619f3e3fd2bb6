#include "wasm_markers/instrument/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "runtime/mark_names.h"
#include "wasm_markers/instrument/selection.h"
#include "wasm_markers/walker.h"

namespace jitprobe::wasm {
namespace {

/// Ids that we choose lie above those that people type, and below those of the npm package.
constexpr uint32_t kFirstChosenId = 0x4000'0000;
constexpr uint32_t kChosenIds = 0x4000'0000;

std::optional<PointKind> exit_kind(const Instruction& instruction, std::span<const Label> labels) {
  switch (instruction.flow) {
    case Flow::return_:
    case Flow::tail_call: return PointKind::exit;
    case Flow::function_end: return PointKind::end;
    case Flow::branch:
    case Flow::branch_if:
    case Flow::try_table: break;
    default: return std::nullopt;
  }
  const size_t leaving = std::ranges::count(labels, instruction.depth, &Label::value);
  if (leaving == 0) return std::nullopt;
  return instruction.flow == Flow::branch && leaving == labels.size() ? PointKind::branch_exit
                                                                      : PointKind::conditional_exit;
}

/// Whether a call is likely to take less time than the marks round it. An export may have no caller
/// with a slice, in which the time of what it calls could show.
bool is_too_small_to_time(const Module& module, const Function& function, bool is_exported) {
  constexpr size_t kFewestInstructions = 200;
  constexpr Opcode kCall = 0x10;
  size_t instructions = 0;
  for (Walker walker(function.code()); !walker.done();) {
    const Instruction next = walker.next();
    const bool calls_host =
        next.opcode == kCall &&
        Reader(module.bytes.subspan(next.offset + 1), 0).leb128() < module.imported_functions;
    const bool calls = next.flow == Flow::call || next.flow == Flow::tail_call;
    if (calls_host || (calls && is_exported) || next.flow == Flow::loop ||
        ++instructions == kFewestInstructions) {
      return false;
    }
  }
  return true;
}

class Planner {
 public:
  Planner(const Module& module, const InstrumentOptions& options)
      : module_(module),
        options_(options),
        captures_(options.captures),
        is_chosen_(module.functions.size()),
        is_excluded_(module.functions.size()) {
    plan_.points.resize(module.functions.size());
  }

  Plan plan() && {
    for (const std::string& pattern : options_.exclude) {
      for (const uint32_t function : select_functions(module_, pattern))
        is_excluded_[function] = true;
    }
    for (const std::string& pattern : options_.functions)
      choose(select_functions(module_, pattern));
    if (options_.functions.empty() && !options_.loops && options_.at.empty()) choose_by_size();
    for (const MarkAt& mark : options_.at) add_request(mark);
    // Functions without marks are walked too: they may be malformed, or catch exceptions.
    for (uint32_t i = module_.imported_functions; i < module_.functions.size(); ++i) walk(i);
    if (plan_.markers.empty()) {
      if (plan_.small_functions > 0) return std::move(plan_);
      throw Exception(options_.exclude.empty() ? "the module has no loops to mark"
                                               : "all that could be marked is excluded");
    }
    if (options_.form == MarkForm::calls && plan_.catching != Catching::none &&
        !options_.counts_only) {
      plan_.unwind_marker = add_marker(std::string(mark_names::kUnwind));
    }
    if (!options_.is_at_load) captures_.check_all_are_used();
    choose_ids();
    return std::move(plan_);
  }

 private:
  using Place = std::pair<uint32_t, uint32_t>;  // function and offset

  uint32_t add_marker(std::string name, Captured captured = {}, uint32_t id = 0) {
    if (!captured.values.empty()) plan_.captured.emplace(plan_.markers.size(), std::move(captured));
    plan_.markers.push_back({id, std::move(name)});
    return static_cast<uint32_t>(plan_.markers.size() - 1);
  }

  void choose(const std::vector<uint32_t>& functions) {
    for (const uint32_t function : functions) {
      if (is_excluded_[function]) continue;
      if (functions.size() > 1 && runs_before_connector(function)) {
        plan_.skips_start = !is_chosen_[function];
      } else {
        is_chosen_[function] = true;
        if (function == module_.start) plan_.skips_start = false;
      }
    }
  }

  void choose_by_size() {
    choose(select_functions(module_, "*"));
    if (options_.counts_only) return;
    std::vector<bool> is_exported(module_.functions.size());
    for (const Export& entry : module_.exports) {
      if (entry.kind == ExternalKind::function && entry.index < is_exported.size()) {
        is_exported[entry.index] = true;
      }
    }
    for (uint32_t i = 0; i < module_.functions.size(); ++i) {
      if (!is_chosen_[i] || !is_too_small_to_time(module_, module_.functions[i], is_exported[i])) {
        continue;
      }
      is_chosen_[i] = false;
      ++plan_.small_functions;
    }
  }

  bool runs_before_connector(uint32_t function) const {
    return options_.form == MarkForm::calls && function == module_.start &&
           std::ranges::none_of(module_.exports, [&](const Export& entry) {
             return entry.kind == ExternalKind::function && entry.index == function;
           });
  }

  void add_request(const MarkAt& mark) {
    const std::vector<uint32_t> functions = select_functions(module_, mark.function);
    const uint32_t marker = add_marker("", values_in(functions[0]), mark.id);
    for (const uint32_t function : functions) {
      if (values_in(function) != plan_.captured_by(marker)) refuse_shared_id(mark.id);
      const uint32_t offset =
          mark.offset == 0 ? module_.functions[function].locals_size : mark.offset;
      requests_.emplace(Place(function, offset), marker);
    }
    for (uint32_t other = 0; other < marker; ++other) {
      if (plan_.markers[other].id == mark.id &&
          plan_.captured_by(other).values != plan_.captured_by(marker).values)
        refuse_shared_id(mark.id);
    }
  }

  Captured values_in(uint32_t function, Moment moment = Moment::inside) {
    return captures_.at(module_, module_.functions[function], moment);
  }

  [[noreturn]] static void refuse_shared_id(uint32_t id) {
    throw Exception(fmt::format(
        "the places of the id {:#x} have values of different types; give each its own id", id));
  }

  /// Static functions and overloads may share a name, but markers may not.
  std::string unique_name(uint32_t function) {
    std::string name = display_name(module_, function);
    while (!names_.insert(name).second) name += fmt::format("#{}", function);
    return name;
  }

  void walk(uint32_t index) {
    const Function& function = module_.functions[index];
    std::vector<Point>& points = plan_.points[index];
    const bool is_chosen = is_chosen_[index];
    const bool is_slice = is_chosen && !options_.counts_only;
    const bool marks_loops =
        options_.loops && !is_excluded_[index] && (is_chosen || options_.functions.empty());
    const std::string name = is_chosen || marks_loops ? unique_name(index) : "";
    const std::string prefix(options_.counts_only ? mark_names::kCount : "");
    uint32_t exit = 0;
    std::optional<uint32_t> tail_exit;  // It has no results to show.
    if (is_chosen && options_.counts_only) {
      points.push_back({function.locals_size, add_marker(prefix + name), PointKind::loop});
    } else if (is_slice) {
      const uint32_t entry = add_marker(std::string(mark_names::kEnter) + name, values_in(index));
      points.push_back({function.locals_size, entry, PointKind::entry});
      exit = add_marker(std::string(mark_names::kExit) + name, values_in(index, Moment::exit));
    }

    auto request = requests_.lower_bound({index, 0});
    const auto last_request = requests_.lower_bound({index + 1, 0});
    uint32_t offset = function.locals_size;
    for (Walker walker(function.code()); !walker.done();) {
      const Instruction instruction = walker.next();
      offset = static_cast<uint32_t>(instruction.offset - function.offset);
      for (; request != last_request && request->first.second <= offset; ++request) {
        if (request->first.second < offset) refuse_offset(request->first, "next", offset);
        points.push_back({offset, request->second, PointKind::at});
      }
      if (instruction.flow == Flow::plain) continue;
      note_catching(instruction.flow);
      if (marks_loops && instruction.flow == Flow::loop) {
        const uint32_t marker =
            add_marker(fmt::format("{}loop {}+{:#x}", prefix, name, offset), values_in(index));
        points.push_back({offset + instruction.size, marker, PointKind::loop});
      }
      if (!is_slice) continue;
      if (const auto kind = exit_kind(instruction, walker.labels())) {
        const bool lacks_results =
            instruction.flow == Flow::tail_call && plan_.captured_by(exit).has_results();
        if (lacks_results && !tail_exit) {
          tail_exit = add_marker(plan_.markers[exit].name, values_in(index, Moment::tail_call));
        }
        points.push_back({offset, lacks_results ? tail_exit.value_or(exit) : exit, *kind});
      }
    }
    if (request != last_request) refuse_offset(request->first, "last", offset);
  }

  void note_catching(Flow flow) {
    if (flow == Flow::try_) plan_.catching = Catching::legacy;
    if (flow == Flow::try_table) plan_.catching = Catching::try_table;
  }

  [[noreturn]] void refuse_offset(Place place, std::string_view which, uint32_t instead) const {
    throw Exception(fmt::format("no instruction starts at {}+{:#x}; the {} one is at +{:#x}",
                                display_name(module_, place.first), place.second, which, instead));
  }

  /// Modules in one process must not share ids, so each starts at a hash of its own.
  void choose_ids() {
    const std::hash<std::string_view> hash;
    size_t next = hash({reinterpret_cast<const char*>(module_.bytes.data()), module_.bytes.size()});
    if (!options_.captures.empty()) next += hash(options_.captures);
    for (const Marker& marker : plan_.markers) next = (next * 31) + hash(marker.name);
    const std::span<Marker> markers = plan_.markers;
    const std::span<const Marker> given = markers.first(options_.at.size());
    for (Marker& marker : markers.subspan(given.size())) {
      while (marker.id == 0 || std::ranges::count(given, marker.id, &Marker::id) > 0) {
        marker.id = kFirstChosenId + static_cast<uint32_t>(next++ % kChosenIds);
      }
    }
  }

  const Module& module_;
  const InstrumentOptions& options_;
  Captures captures_;
  std::vector<bool> is_chosen_;
  std::vector<bool> is_excluded_;
  std::multimap<Place, uint32_t> requests_;
  std::unordered_set<std::string> names_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Module& module, const InstrumentOptions& options) {
  return Planner(module, options).plan();
}

}  // namespace jitprobe::wasm
