// Conditions for MacroAssembler::when. Include <jitprobe/asmjit.h> instead.
//
//   x86::rcx > 100          MemWord<int>(x86::rdi) != 0
//   (x86::rax & 7) == 1     Unsigned(x86::rax) < x86::rbx
//
// As in C, a comparison is signed unless a side is unsigned: the constant, the word, or a register
// in Unsigned.
#pragma once

#include <jitprobe/asmjit/items.h>

#include <concepts>
#include <type_traits>
#include <utility>

namespace jitprobe {
namespace detail {

/// The left side of a comparison.
struct Subject {
  Subject(const GeneralRegister& reg) : condition{.reg = to_register(reg)} {}
  Subject(const FlagsRegister& flags) : condition{.reg = flags.reg, .mask = UINT32_MAX} {}
  template <typename T>
  Subject(const MemWord<T>& word)
      : condition{.address = word.address, .type = word.type}, is_signed(std::is_signed_v<T>) {}

  Condition condition;
  bool is_signed = true;
};

template <typename T>
concept Testable = std::constructible_from<Subject, const T&>;

/// Two plain registers are left to AsmJit, which asks whether they are the same one.
template <typename Right, typename Left>
concept ComparableWith = std::integral<Right> || (std::derived_from<Right, GeneralRegister> &&
                                                  !std::convertible_to<Left, GeneralRegister>);

template <typename T>
Condition compare(Subject left, const T& right, Comparison if_signed, Comparison if_unsigned) {
  left.condition.comparison = left.is_signed && !std::is_unsigned_v<T> ? if_signed : if_unsigned;
  if constexpr (std::integral<T>) {
    left.condition.value = static_cast<int64_t>(right);
  } else {
    left.condition.other = to_register(right);
  }
  return std::move(left.condition);
}

}  // namespace detail

struct Signed : detail::Subject {
  explicit Signed(const detail::GeneralRegister& reg) : Subject(reg) {}
};

struct Unsigned : detail::Subject {
  explicit Unsigned(const detail::GeneralRegister& reg) : Subject(reg) { is_signed = false; }
};

detail::Subject operator&(detail::Subject subject, std::integral auto mask) {
  subject.condition.mask &= static_cast<uint64_t>(mask);
  return subject;
}

template <detail::Testable Left>
Condition operator==(const Left& left, const detail::ComparableWith<Left> auto& right) {
  return detail::compare(detail::Subject(left), right, Comparison::equal, Comparison::equal);
}
template <detail::Testable Left>
Condition operator!=(const Left& left, const detail::ComparableWith<Left> auto& right) {
  return detail::compare(detail::Subject(left), right, Comparison::not_equal,
                         Comparison::not_equal);
}
template <detail::Testable Left>
Condition operator<(const Left& left, const detail::ComparableWith<Left> auto& right) {
  return detail::compare(detail::Subject(left), right, Comparison::less, Comparison::below);
}
template <detail::Testable Left>
Condition operator<=(const Left& left, const detail::ComparableWith<Left> auto& right) {
  return detail::compare(detail::Subject(left), right, Comparison::less_equal,
                         Comparison::below_equal);
}
template <detail::Testable Left>
Condition operator>(const Left& left, const detail::ComparableWith<Left> auto& right) {
  return detail::compare(detail::Subject(left), right, Comparison::greater, Comparison::above);
}
template <detail::Testable Left>
Condition operator>=(const Left& left, const detail::ComparableWith<Left> auto& right) {
  return detail::compare(detail::Subject(left), right, Comparison::greater_equal,
                         Comparison::above_equal);
}

}  // namespace jitprobe
