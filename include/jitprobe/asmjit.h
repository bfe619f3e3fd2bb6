// Probes for code that is generated with AsmJit.
//
//   x86::Assembler a(&code);
//   jitprobe::MacroAssembler masm(a);
//   masm.print("i=", x86::rcx, "\n");
//   auto fn = masm.finalize<int (*)(int)>(runtime, "my_function");
//
// This header only turns operands into the descriptions of <jitprobe/probe.h>. No AsmJit type
// crosses into the library, so your version of AsmJit need not be the one that it was built with.
#pragma once

#include <jitprobe/asmjit/compiler.h>
#include <jitprobe/asmjit/conditions.h>
#include <jitprobe/asmjit/items.h>
#include <jitprobe/probe.h>
#include <jitprobe/session.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jitprobe {

/// Emits probes through your own emitter, which you go on using. Each throws an Exception if an
/// operand can't be captured.
class MacroAssembler {
 public:
  explicit MacroAssembler(asmjit::BaseEmitter& emitter) : emitter_(&emitter) {}

  /// Goes to the trace if one is recorded, and else to stderr at once.
  void print(const auto&... items) { emit(ProbeKind::print, {}, items...); }

  /// A named event with values.
  void snapshot(std::string_view name, const auto&... items) {
    emit(ProbeKind::snapshot, name, items...);
  }

  /// The same event as a mark in WebAssembly.
  void mark(uint32_t id, std::string_view name = {}) {
    Probe probe = describe(ProbeKind::mark, name);
    probe.mark_id = id;
    emit({.probe = std::move(probe)});
  }

  /// Opens a slice.
  void begin(std::string_view name, const auto&... items) {
    emit(ProbeKind::begin, name, items...);
    slices_->open.push_back({std::string(name), settings_.condition || settings_.every > 1});
  }

  /// Closes the latest open slice of this name, if there is one. Without a name it closes the
  /// innermost, and is switched along with the `begin` that it is emitted after. If that one acts
  /// only at some hits, it closes nothing at the others.
  void end(std::string_view name = {}) {
    if (!slices_->open.empty() && (name.empty() || name == slices_->open.back().name)) {
      slices_->last_closed = std::move(slices_->open.back());
      slices_->open.pop_back();
    }
    const Begin& begin = slices_->last_closed;
    Probe probe = describe(ProbeKind::end, name.empty() ? begin.name : name);
    if (name.empty() && !begin.is_filtered && !key_) probe.role = SiteRole::innermost;
    emit({.probe = std::move(probe)});
  }

  /// Counts hits exactly, without an event for each.
  void count(std::string_view name) { emit(ProbeKind::count, name); }

  /// Runs C++ here. The closure lives until the code is released.
  void probe(Callback callback) {
    Probe probe = describe(ProbeKind::callback, {});
    probe.callback = std::move(callback);
    emit({.probe = std::move(probe)});
  }

  /// The same, for a callback that reads or writes these virtual registers of a Compiler.
  void probe(const std::vector<asmjit::Operand>& registers, VirtualCallback callback) {
    detail::ProbeRequest request{.probe = describe(ProbeKind::callback, {}),
                                 .callback = std::move(callback)};
    for (const asmjit::Operand& operand : registers) {
      if (!request.listed.emplace_back(detail::to_register(operand)).virtual_id) {
        detail::refuse(operand, "list only virtual registers; the Context has the others");
      }
    }
    emit(std::move(request));
  }

  // These return a copy whose probes differ: masm.when(x86::rax == 0).every(100).print(...).

  /// Adds a condition. The probes act only where all hold.
  [[nodiscard]] MacroAssembler when(Condition condition) const {
    return with([&](Probe& probe) {
      probe.condition = probe.condition ? std::move(*probe.condition) && std::move(condition)
                                        : std::move(condition);
    });
  }
  /// Where a branch on this condition code would be taken.
  [[nodiscard]] MacroAssembler when(detail::ConditionCode code) const {
    return when(detail::to_condition(code));
  }
  /// To AsmJit, `rax == rbx` asks whether they are one register. Write `Signed(rax) == rbx`.
  MacroAssembler when(bool) const = delete;
  [[nodiscard]] MacroAssembler every(uint32_t hits) const {
    return with([&](Probe& probe) { probe.every = hits; });
  }
  [[nodiscard]] MacroAssembler untimed() const {
    return with([](Probe& probe) { probe.timed = false; });
  }
  /// Names a print or a callback, for switching.
  [[nodiscard]] MacroAssembler named(std::string_view name) const {
    return with([&](Probe& probe) { probe.name = name; });
  }

  /// A number that is kept with the site, such as a guest's pc. It is free at a hit.
  [[nodiscard]] MacroAssembler tagged(uint64_t tag) const {
    return with([&](Probe& probe) { probe.tag = tag; });
  }
  /// Slices pair by their name and this general register or MemWord, in any order and across
  /// threads.
  [[nodiscard]] MacroAssembler keyed(const auto& key) const {
    MacroAssembler copy = *this;
    copy.key_ = detail::to_item(key);
    copy.key_->role = ItemRole::key;
    return copy;
  }
  /// These registers, or FlagsRegister(), are dead here, so the probes need not keep them.
  [[nodiscard]] MacroAssembler clobbering(const auto&... dead) const {
    return with([&](Probe& probe) {
      probe.clobbers.reserve(probe.clobbers.size() + sizeof...(dead));
      (probe.clobbers.push_back(detail::to_dead_register(dead)), ...);
    });
  }

  /// JitRuntime::add, and register_code. Free the function with jitprobe::release.
  template <typename Function>
  Function finalize(asmjit::JitRuntime& runtime, std::string_view name) {
    asmjit::CodeHolder& code = *emitter_->code();
    if (detail::code_size(code) == 0) detail::check(emitter_->finalize(), "finish", name);
    Function function = nullptr;
    detail::check(runtime.add(&function, &code), "add", name);
    register_code(reinterpret_cast<const void*>(function), detail::code_size(code), name);
    return function;
  }

 private:
  struct Begin {
    std::string name;
    bool is_filtered = false;
  };

  struct Slices {
    std::vector<Begin> open;
    Begin last_closed{};
  };

  MacroAssembler with(auto change) const {
    MacroAssembler copy = *this;
    change(copy.settings_);
    return copy;
  }

  Probe describe(ProbeKind kind, std::string_view name) const {
    Probe probe = settings_;
    probe.kind = kind;
    if (!name.empty()) probe.name = name;
    if (key_ && (kind == ProbeKind::begin || kind == ProbeKind::end)) probe.items.push_back(*key_);
    return probe;
  }

  void emit(ProbeKind kind, std::string_view name, const auto&... arguments) {
    emit_parts(kind, name, detail::to_part(arguments)...);
  }

  /// Most probes need no copy of their description.
  void emit_parts(ProbeKind kind, std::string_view name, const auto&... parts) {
    bool needs_emitter = false;
    const detail::NeedsEmitter look{needs_emitter};
    if (settings_.condition) detail::visit_parts(*settings_.condition, look);
    (look(parts), ...);
    if (needs_emitter || key_) {
      Probe probe = describe(kind, name);
      (probe.items.push_back(detail::to_item(parts)), ...);
      emit({.probe = std::move(probe)});
      return;
    }
    detail::check_target(*emitter_);
    detail::ProbeWriter writer(kind, name.empty() ? settings_.name : name);
    writer.add_settings(settings_);
    (writer.add(parts), ...);
    detail::embed_site(*emitter_, writer.emit());
  }

  void emit(detail::ProbeRequest request) {
    detail::check_target(*emitter_);
    detail::emit_request(*emitter_, std::move(request));
  }

  asmjit::BaseEmitter* emitter_;
  Probe settings_;
  std::optional<Item> key_;
  std::shared_ptr<Slices> slices_ = std::make_shared<Slices>();
};

/// release_code, and JitRuntime::release.
template <typename Function>
void release(asmjit::JitRuntime& runtime, Function function) {
  release_code(reinterpret_cast<const void*>(function));
  runtime.release(function);
}

}  // namespace jitprobe
