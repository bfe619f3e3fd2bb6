// What a probe captures, described without any assembler's types.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>

namespace jitprobe {

enum class RegisterBank : uint8_t {
  general,
  general_high_byte,  ///< ah, ch, dh and bh, with ids 0 to 3
  vector,
  mask,
  flags,
  pc,
};

/// Where a compiler keeps a value in memory: at a general register plus an offset.
struct Spill {
  uint8_t base = 0;
  int32_t offset = 0;
};

struct Register {
  RegisterBank bank = RegisterBank::general;
  uint8_t id = 0;    ///< Its number in the instruction encoding.
  uint8_t size = 8;  ///< In bytes.
  /// For a compiler's virtual register that is in memory at the probe. `id` does not count then.
  std::optional<Spill> spill;
  std::string name;  ///< Shown in place of the architecture's name, if not empty.
  /// The compiler's own number for a virtual register, by which an adapter fills in `spill`.
  std::optional<uint32_t> virtual_id;
};

/// base + index * scale + offset. With neither register, `offset` is an absolute address. A base of
/// RegisterBank::pc is the address behind the site.
struct Address {
  std::optional<Register> base;
  std::optional<Register> index;
  uint8_t scale = 1;
  bool signed_index = false;  ///< An index of 32 bits is widened with its sign, not with zeros.
  int64_t offset = 0;
  /// The assembler's own number for a label, by which an adapter fills in `anchor`.
  std::optional<uint32_t> label;
  /// If not 0, a label stands for the base: see jitprobe_item.
  uint16_t anchor = 0;
};

/// How to read a word or a lane. The numbers are stored in traces.
enum class ValueType : uint8_t { i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 };

constexpr uint32_t size_of(ValueType type) {
  if (type == ValueType::f32) return 4;
  if (type == ValueType::f64) return 8;
  return 1U << (static_cast<uint32_t>(type) % 4);
}

template <typename T>
constexpr ValueType value_type_of() {
  static_assert((std::is_arithmetic_v<T> || std::is_pointer_v<T>) && sizeof(T) <= 8,
                "a word or a lane is an integer, a pointer, a float or a double");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? ValueType::f32 : ValueType::f64;
  auto type = static_cast<uint8_t>(std::is_signed_v<T> ? ValueType::i8 : ValueType::u8);
  while (size_of(static_cast<ValueType>(type)) < sizeof(T)) ++type;
  return static_cast<ValueType>(type);
}

enum class ItemKind : uint8_t {
  text,               ///< `text`
  value,              ///< `reg`
  lanes,              ///< `reg`, a vector, as lanes of `type`
  general_registers,  ///< every general register, pc and flags, indented by `size`
  all_registers,      ///< the same, and the floating-point registers
  word,               ///< one `type` at `address`
  memory,             ///< `size` bytes at `address`
  c_string,           ///< at most `size` bytes at `address`, up to a NUL
  /// One `type` that the code has loaded itself. It takes three items, whose `size` is 0, 1 and 2:
  /// their bases hold its address, how many of its bytes could be read, and its value.
  loaded_word,
};

/// What a value means to the readers of a trace. The numbers are stored there.
enum class ItemRole : uint8_t {
  value,
  /// A begin and an end with one name and key are a pair, in any order and across threads.
  key,
  /// A stack address that is the same at a begin and its end, and lower in every callee. By it,
  /// slices end that a longjmp or an exception has left.
  frame,
};

/// Turns the bits of a register or a word into text. It runs at each hit, as a callback does.
using ValueFormatter = std::function<std::string(uint64_t bits)>;

struct Item {
  ItemKind kind = ItemKind::text;
  /// The text of a text item. For the others, a name to show in place of the usual one.
  std::string text;
  Register reg;
  Address address;
  uint32_t size = 0;
  ValueType type = ValueType::u64;
  /// Optional, for a word or a register of at most 8 bytes.
  ValueFormatter formatter;
  ItemRole role = ItemRole::value;
};

/// The address of the instruction that follows the probe.
struct PCRegister : Item {
  PCRegister() : Item{.kind = ItemKind::value, .reg = {.bank = RegisterBank::pc}} {}
};

/// The flags, shown by name.
struct FlagsRegister : Item {
  FlagsRegister() : Item{.kind = ItemKind::value, .reg = {.bank = RegisterBank::flags}} {}
};

/// A table of the general registers, pc and flags.
struct GeneralRegisters : Item {
  explicit GeneralRegisters(uint32_t indentation = 0)
      : Item{.kind = ItemKind::general_registers, .size = indentation} {}
};

/// A table of the general registers, pc, flags and the floating-point registers.
struct AllRegisters : Item {
  explicit AllRegisters(uint32_t indentation = 0)
      : Item{.kind = ItemKind::all_registers, .size = indentation} {}
};

}  // namespace jitprobe
