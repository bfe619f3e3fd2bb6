// The AArch64 registers and instructions of the tests that are written once for all architectures.
#pragma once

#include <jitprobe/asmjit.h>

namespace jitprobe::test {

namespace isa = asmjit::a64;

inline constexpr isa::Gp kArgument = isa::x0;
inline constexpr isa::Gp kScratch = isa::x16;
inline constexpr isa::Gp kResult = isa::x0;
inline constexpr isa::Gp kStackPointer = isa::sp;
inline constexpr isa::Vec kRealArgument = isa::d0;
inline constexpr const char* kVectorPrefix = "v";
inline constexpr uint32_t kLargestStackAlignment = 16;

/// Behind the two that always hold.
inline const std::vector<isa::CondCode> kConditionCodes = [] {
  std::vector<isa::CondCode> all(14);
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<isa::CondCode>(2 + i);
  return all;
}();

inline isa::Gp low_half(const isa::Gp& reg) { return reg.w(); }
/// base + index * 4
inline isa::Mem word_at(const isa::Gp& base, const isa::Gp& index) {
  return isa::ptr(base, index, isa::lsl(2));
}

void add(auto& emitter, const isa::Gp& sum, const auto& amount) { emitter.add(sum, sum, amount); }
void store(auto& emitter, const isa::Gp& value, const isa::Mem& to) { emitter.str(value, to); }
void to_real(auto& emitter, const isa::Vec& real, const isa::Gp& whole) {
  emitter.scvtf(real, whole);
}
void to_whole(auto& emitter, const isa::Gp& whole, const isa::Vec& real) {
  emitter.fcvtzs(whole, real);
}
void jump(auto& emitter, const asmjit::Label& to) { emitter.b(to); }
void jump_if(auto& emitter, isa::CondCode condition, const asmjit::Label& to) {
  emitter.b(condition, to);
}
void return_to_caller(auto& emitter) { emitter.ret(isa::x30); }

inline isa::Vec new_real(isa::Compiler& cc, const char* name) { return cc.newVecD(name); }

}  // namespace jitprobe::test
