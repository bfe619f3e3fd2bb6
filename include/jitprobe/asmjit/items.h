// The items that take AsmJit's operands. Include <jitprobe/asmjit.h> instead.
#pragma once

#include <jitprobe/asmjit/operands.h>

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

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
  } else if constexpr (std::is_same_v<T, Register>) {
    return {.kind = ItemKind::value, .reg = argument};
  } else if constexpr (std::is_base_of_v<asmjit::Operand_, T>) {
    static_assert(!std::is_base_of_v<asmjit::BaseMem, T>, "wrap it in MemWord<T> or Memory");
    return to_item(to_register(argument));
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

/// The same, but an Item is not copied, and a register is not made one: that is most of the cost.
template <typename T>
decltype(auto) to_part(const T& argument) {
  if constexpr (std::is_base_of_v<Item, T>) {
    return static_cast<const Item&>(argument);
  } else if constexpr (std::is_base_of_v<asmjit::Operand_, T> &&
                       !std::is_base_of_v<asmjit::BaseMem, T>) {
    return to_register(argument);
  } else {
    return to_item(argument);
  }
}

inline Address to_address(const volatile void* pointer) {
  return {.offset = reinterpret_cast<intptr_t>(pointer)};
}

}  // namespace detail

// In these, `where` is a general register, a memory operand, a label or a pointer. Memory that
// can't be read shows as unreadable.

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

}  // namespace jitprobe
