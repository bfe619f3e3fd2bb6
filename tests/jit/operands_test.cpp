// An operand of the other architecture fails to compile.
#include <asmjit/arm/a64operand.h>
#include <asmjit/x86.h>
#include <gtest/gtest.h>
#include <jitprobe/asmjit.h>

namespace jitprobe {
namespace {

namespace a64 = asmjit::a64;
namespace x86 = asmjit::x86;

constexpr bool kIsAArch64 = asmjit::Arch::kHost == asmjit::Arch::kAArch64;

// Every item takes its operands through these two functions.
template <typename T>
concept Captured = requires(const T& operand) { detail::to_register(operand); };
template <typename T>
concept Addresses = requires(const T& operand) { detail::to_address(operand); };
template <typename T>
concept Compared = requires(const T& operand) { Condition{operand > 1}; };

template <typename Gp, typename Vec, typename Mem>
std::array<bool, 5> uses() {
  return {Captured<Gp>, Captured<Vec>, Addresses<Gp>, Addresses<Mem>, Compared<Gp>};
}

TEST(Operands, OnlyThoseOfThisArchitectureCompile) {
  for (const bool compiles : uses<decltype(a64::x0), decltype(a64::v0), a64::Mem>()) {
    EXPECT_EQ(compiles, kIsAArch64);
  }
  for (const bool compiles : uses<decltype(x86::rax), decltype(x86::xmm0), x86::Mem>()) {
    EXPECT_EQ(compiles, !kIsAArch64);
  }
}

}  // namespace
}  // namespace jitprobe
