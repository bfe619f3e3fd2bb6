// The x86-64 registers and instructions of the tests that are written once for all architectures.
#pragma once

#include <jitprobe/asmjit.h>

namespace jitprobe::test {

namespace isa = asmjit::x86;

inline constexpr isa::Gp kArgument = isa::rdi;
inline constexpr isa::Gp kScratch = isa::rax;
inline constexpr isa::Gp kResult = isa::rax;
inline constexpr isa::Gp kStackPointer = isa::rsp;
inline constexpr isa::Xmm kRealArgument = isa::xmm0;
inline constexpr const char* kVectorPrefix = "xmm";
inline constexpr uint32_t kLargestStackAlignment = 64;

inline const std::vector<isa::CondCode> kConditionCodes = [] {
  std::vector<isa::CondCode> all(16);
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<isa::CondCode>(i);
  return all;
}();

inline isa::Gp low_half(const isa::Gp& reg) { return reg.r32(); }
/// base + index * 4
inline isa::Mem word_at(const isa::Gp& base, const isa::Gp& index) {
  return isa::ptr(base, index, 2);
}

void add(auto& emitter, const isa::Gp& sum, const auto& amount) { emitter.add(sum, amount); }
void store(auto& emitter, const isa::Gp& value, const isa::Mem& to) { emitter.mov(to, value); }
void to_real(auto& emitter, const isa::Xmm& real, const isa::Gp& whole) {
  emitter.cvtsi2sd(real, whole);
}
void to_whole(auto& emitter, const isa::Gp& whole, const isa::Xmm& real) {
  emitter.cvttsd2si(whole, real);
}
void jump(auto& emitter, const asmjit::Label& to) { emitter.jmp(to); }
void jump_if(auto& emitter, isa::CondCode condition, const asmjit::Label& to) {
  emitter.j(condition, to);
}
void return_to_caller(auto& emitter) { emitter.ret(); }

inline isa::Xmm new_real(isa::Compiler& cc, const char* name) { return cc.newXmmSd(name); }

}  // namespace jitprobe::test
