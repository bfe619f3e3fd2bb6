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
#include <jitprobe/asmjit/operands.h>
#include <jitprobe/probe.h>
#include <jitprobe/session.h>

#include <array>
#include <charconv>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace jitprobe {
namespace detail {

std::string number_text(auto... number_and_base) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number_and_base...).ptr};
}

/// Constants become text now, and registers are read at each hit.
template <typename T>
Item to_item(const T& argument) {
  if constexpr (std::is_base_of_v<Item, T>) {
    return argument;
  } else if constexpr (std::is_base_of_v<asmjit::Operand_, T>) {
    static_assert(!std::is_base_of_v<asmjit::BaseMem, T>, "wrap it in MemWord<T> or Memory");
    return {.kind = ItemKind::value, .reg = to_register(argument)};
  } else if constexpr (std::is_same_v<T, const char*> || std::is_same_v<T, char*>) {
    return {.text = argument != nullptr ? argument : "(null)"};
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return {.text = "0x" + number_text(reinterpret_cast<uintptr_t>(argument), 16)};
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return {.text = std::string(std::string_view(argument))};
  } else if constexpr (std::is_same_v<T, char>) {
    return {.text = std::string(1, argument)};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {.text = argument ? "true" : "false"};
  } else if constexpr (std::is_enum_v<T>) {
    return {.text = number_text(+static_cast<std::underlying_type_t<T>>(argument))};
  } else {
    static_assert(std::is_arithmetic_v<T>, "not text, a number, a pointer, a register or an Item");
    return {.text = number_text(argument)};
  }
}

template <typename... Items>
std::vector<Item> to_items(const Items&... items) {
  std::vector<Item> all;
  all.reserve(sizeof...(items));
  (all.push_back(to_item(items)), ...);
  return all;
}

inline Address to_address(const volatile void* pointer) {
  return {.offset = reinterpret_cast<intptr_t>(pointer)};
}

}  // namespace detail

// In these, `where` is a general register, a memory operand or a pointer. Memory that can't be read
// shows as unreadable.

/// One integer, pointer or floating-point number in memory.
template <typename T>
struct MemWord : Item {
  explicit MemWord(const auto& where)
      : Item{.kind = ItemKind::word,
             .address = detail::to_address(where),
             .type = value_type_of<T>()} {}
};

/// A hex dump.
struct Memory : Item {
  Memory(const auto& where, size_t size)
      : Item{.kind = ItemKind::memory,
             .address = detail::to_address(where),
             .size = size > UINT32_MAX ? UINT32_MAX : static_cast<uint32_t>(size)} {}
};

/// Text up to a NUL. Each hit takes `max_size` bytes of the trace.
struct CString : Item {
  explicit CString(const auto& where, uint32_t max_size = 128)
      : Item{.kind = ItemKind::c_string, .address = detail::to_address(where), .size = max_size} {}
};

/// A whole vector register, as numbers of type T, lowest first.
template <typename T>
struct Lanes : Item {
  explicit Lanes(const std::derived_from<asmjit::Operand_> auto& reg)
      : Item{.kind = ItemKind::lanes, .reg = detail::to_register(reg), .type = value_type_of<T>()} {
  }
};

/// A register or a MemWord, shown by your own function. It costs as much as a callback.
struct Formatted : Item {
  Formatted(const auto& value, ValueFormatter format) : Item(detail::to_item(value)) {
    formatter = std::move(format);
  }
};

/// Emits probes through your own emitter, which you go on using. Each throws an Exception if an
/// operand can't be captured.
class MacroAssembler {
 public:
  explicit MacroAssembler(asmjit::BaseEmitter& emitter) : emitter_(&emitter) {}

  /// Goes to the trace if one is recorded, and else to stderr at once.
  void print(const auto&... items) { emit(ProbeKind::print, {}, detail::to_items(items...)); }

  /// A named event with values.
  void snapshot(std::string_view name, const auto&... items) {
    emit(ProbeKind::snapshot, name, detail::to_items(items...));
  }

  /// The same event as a mark in WebAssembly.
  void mark(uint32_t id, std::string_view name = {}) {
    Probe probe = describe(ProbeKind::mark, name);
    probe.mark_id = id;
    emit(std::move(probe));
  }

  /// Opens a slice.
  void begin(std::string_view name, const auto&... items) {
    emit(ProbeKind::begin, name, detail::to_items(items...));
    slices_->open.emplace_back(name);
  }

  /// Closes the innermost slice. It is switched along with the `begin` that it is emitted after, or
  /// with those called `name`.
  void end(std::string_view name = {}) {
    if (!slices_->open.empty() && (name.empty() || name == slices_->open.back())) {
      slices_->last_closed = std::move(slices_->open.back());
      slices_->open.pop_back();
    }
    emit(ProbeKind::end, name.empty() ? slices_->last_closed : name, {});
  }

  /// Counts hits exactly, without an event for each.
  void count(std::string_view name) { emit(ProbeKind::count, name, {}); }

  /// Runs C++ here. The closure lives until the code is released.
  void probe(Callback callback) {
    Probe probe = describe(ProbeKind::callback, {});
    probe.callback = std::move(callback);
    emit(std::move(probe));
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
    detail::emit_request(*emitter_, std::move(request));
  }

  // These return a copy whose probes differ: masm.when(x86::rax == 0).every(100).print(...).

  [[nodiscard]] MacroAssembler when(Condition condition) const {
    return with([&](Probe& probe) { probe.condition = std::move(condition); });
  }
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
  struct Slices {
    std::vector<std::string> open;
    std::string last_closed;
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
    return probe;
  }

  void emit(ProbeKind kind, std::string_view name, std::vector<Item> items) {
    Probe probe = describe(kind, name);
    probe.items = std::move(items);
    emit(std::move(probe));
  }

  void emit(Probe probe) { detail::emit_request(*emitter_, {.probe = std::move(probe)}); }

  asmjit::BaseEmitter* emitter_;
  Probe settings_;
  std::shared_ptr<Slices> slices_ = std::make_shared<Slices>();
};

/// release_code, and JitRuntime::release.
template <typename Function>
void release(asmjit::JitRuntime& runtime, Function function) {
  release_code(reinterpret_cast<const void*>(function));
  runtime.release(function);
}

}  // namespace jitprobe
