// An operand of the other architecture, or of the wrong kind, fails to compile.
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

template <typename T>
concept HasGpr = requires(Context& c, const T& operand) { c.gpr(operand); };
template <typename T>
concept HasLanes = requires(Context& c, const T& operand) { c.lanes<float>(operand); };
template <typename T>
concept HasFpr = requires(Context& c, const T& operand) { c.fpr(operand); };
template <typename T>
concept HasMask = requires(Context& c, const T& operand) { c.mask(operand); };

template <typename T>
constexpr int kAccessors = HasGpr<T> + HasLanes<T> + HasFpr<T> + HasMask<T>;

template <typename Gp, typename Vec, typename Mem>
std::array<bool, 8> uses() {
  return {Captured<Gp>, Captured<Vec>, Addresses<Gp>, Addresses<Mem>,
          Compared<Gp>, HasGpr<Gp>,    HasLanes<Vec>, HasFpr<Vec>};
}

TEST(Operands, OnlyThoseOfThisArchitectureCompile) {
  for (const bool compiles : uses<decltype(a64::x0), decltype(a64::v0), a64::Mem>()) {
    EXPECT_EQ(compiles, kIsAArch64);
  }
  for (const bool compiles : uses<decltype(x86::rax), decltype(x86::xmm0), x86::Mem>()) {
    EXPECT_EQ(compiles, !kIsAArch64);
  }
}

TEST(Operands, AContextTakesEachRegisterOnlyAsWhatItIs) {
  EXPECT_EQ(HasMask<x86::KReg>, !kIsAArch64);
  EXPECT_EQ(kAccessors<x86::KReg>, kIsAArch64 ? 0 : 1);
  EXPECT_EQ(kAccessors<x86::Gpq>, kIsAArch64 ? 0 : 1);
  EXPECT_EQ(kAccessors<x86::Xmm>, kIsAArch64 ? 0 : 2);
  EXPECT_EQ(kAccessors<a64::GpX>, kIsAArch64 ? 1 : 0);
  EXPECT_EQ(kAccessors<a64::VecD>, kIsAArch64 ? 2 : 0);
  EXPECT_EQ(kAccessors<x86::Mm> + kAccessors<x86::Rip> + kAccessors<x86::Mem> +
                kAccessors<a64::Mem> + kAccessors<asmjit::Imm>,
            0);
  EXPECT_TRUE(HasGpr<int> && HasMask<int>) << "other assemblers give a register's number";
}

}  // namespace
}  // namespace jitprobe
