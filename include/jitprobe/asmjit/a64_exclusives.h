// Keeps a probe from between an exclusive load and its store, which the probe's own stores could
// make fail for ever. Include <jitprobe/asmjit.h> instead.
#pragma once

#include <jitprobe/asmjit/a64_operands.h>

#include <cstring>

namespace jitprobe::detail {

/// What an instruction means for the code that follows it.
enum class Exclusive : uint8_t { unchanged, begun, ended };

/// The architecture promises progress only for a store within 128 bytes of its load.
inline constexpr size_t kExclusiveReach = 32;

inline Exclusive effect_of_word(uint32_t word) {
  const bool is_casp = (word & 0x8020'0000) == 0x0020'0000;
  if ((word & 0x3f80'0000) == 0x0800'0000 && !is_casp) {
    return (word & 0x0040'0000) != 0 ? Exclusive::begun : Exclusive::ended;
  }
  const bool is_clrex = (word & 0xffff'f0ff) == 0xd503'305f;
  const bool leaves = word >> 26 == 0b000101 || (word & 0xffbf'fc1f) == 0xd61f'0000;  // b, br, ret
  return is_clrex || leaves ? Exclusive::ended : Exclusive::unchanged;
}

inline Exclusive latest_effect(const asmjit::BaseAssembler& assembler) {
  const uint8_t* const end = assembler.JITPROBE_ASMJIT(bufferPtr, buffer_ptr)();
  for (size_t back = 1; back <= kExclusiveReach && 4 * back <= assembler.offset(); ++back) {
    uint32_t word = 0;
    std::memcpy(&word, end - (4 * back), sizeof word);
    if (const Exclusive effect = effect_of_word(word); effect != Exclusive::unchanged)
      return effect;
  }
  return Exclusive::unchanged;
}

#ifndef ASMJIT_NO_BUILDER

/// A conditional branch has its condition in its id, and so is no kIdB.
inline Exclusive effect_of_id(asmjit::InstId id) {
  switch (id) {
    case asmjit::a64::Inst::kIdLdaxp:
    case asmjit::a64::Inst::kIdLdaxr:
    case asmjit::a64::Inst::kIdLdaxrb:
    case asmjit::a64::Inst::kIdLdaxrh:
    case asmjit::a64::Inst::kIdLdxp:
    case asmjit::a64::Inst::kIdLdxr:
    case asmjit::a64::Inst::kIdLdxrb:
    case asmjit::a64::Inst::kIdLdxrh: return Exclusive::begun;
    case asmjit::a64::Inst::kIdStlxp:
    case asmjit::a64::Inst::kIdStlxr:
    case asmjit::a64::Inst::kIdStlxrb:
    case asmjit::a64::Inst::kIdStlxrh:
    case asmjit::a64::Inst::kIdStxp:
    case asmjit::a64::Inst::kIdStxr:
    case asmjit::a64::Inst::kIdStxrb:
    case asmjit::a64::Inst::kIdStxrh:
    case asmjit::a64::Inst::kIdClrex:
    case asmjit::a64::Inst::kIdB:
    case asmjit::a64::Inst::kIdBr:
    case asmjit::a64::Inst::kIdRet: return Exclusive::ended;
    default: return Exclusive::unchanged;
  }
}

inline Exclusive latest_effect(const asmjit::BaseBuilder& builder) {
  const asmjit::BaseNode* node = builder.cursor();
  for (size_t back = 0; back < kExclusiveReach && node != nullptr; ++back, node = node->prev()) {
    if (node->type() == asmjit::NodeType::kFunc) break;
    if (!node->JITPROBE_ASMJIT(isInst, is_inst)()) continue;
    const Exclusive effect =
        effect_of_id(node->as<asmjit::InstNode>()->JITPROBE_ASMJIT(id, inst_id)());
    if (effect != Exclusive::unchanged) return effect;
  }
  return Exclusive::unchanged;
}

#endif

inline void check_place(asmjit::BaseEmitter& emitter) {
  Exclusive effect = Exclusive::unchanged;
  if (emitter.JITPROBE_ASMJIT(isAssembler, is_assembler)()) {
    effect = latest_effect(static_cast<asmjit::BaseAssembler&>(emitter));
  } else {
#ifndef ASMJIT_NO_BUILDER
    effect = latest_effect(static_cast<asmjit::BaseBuilder&>(emitter));
#endif
  }
  if (effect == Exclusive::begun) {
    throw Exception(
        "a probe can't sit between an exclusive load and its store, which could then fail for "
        "ever: move it before the load or behind the store, or emit clrex if no store follows");
  }
}

}  // namespace jitprobe::detail
