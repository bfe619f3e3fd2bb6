// Lines that start with `a.` are the JIT; those with `masm.` are its probes.
// Probes change no register and no flag, so they can stand anywhere.
#include "../search.h"

#include <jitprobe/asmjit.h>

namespace regex {
namespace {

using namespace asmjit;
using jitprobe::MacroAssembler;
using jitprobe::Memory;
using jitprobe::MemWord;

constexpr a64::Gp kText = a64::x0;
constexpr a64::Gp kSize = a64::x1;
constexpr a64::Gp kOffset = a64::x2;
constexpr a64::Gp kStates = a64::x3;
constexpr a64::Gp kNextStates = a64::x4;
constexpr a64::Gp kStartStates = a64::x5;
constexpr a64::Gp kByte = a64::x6;
constexpr a64::Gp kScratch = a64::x7;

/// A dump has a fixed size, and in a shorter text it would show bytes that are not the text's.
void emit_text_snapshot(a64::Assembler& a, MacroAssembler& masm) {
  constexpr uint32_t kShownBytes = 16;
  const Label too_short = a.newLabel();
  a.cmp(kSize, kShownBytes);
  a.b_lo(too_short);
  masm.snapshot("text", kSize, Memory(kText, kShownBytes));
  a.bind(too_short);
}

/// One comparison for each run of consecutive bytes in the set.
void emit_jump_if_in(a64::Assembler& a, const ByteSet& bytes, const Label& target) {
  for (int byte = 0; byte < 256; ++byte) {
    if (!bytes[byte]) continue;
    const int low = byte;
    while (byte < 255 && bytes[byte + 1]) ++byte;
    a.sub(kScratch, kByte, low);
    a.cmp(kScratch, byte - low);
    a.b_ls(target);
  }
}

/// If the state is active and accepts the byte, those that follow it are active next.
void emit_state(a64::Assembler& a, size_t index, const State& state) {
  const Label accepted = a.newLabel();
  const Label done = a.newLabel();
  a.tbz(kStates, index, done);
  emit_jump_if_in(a, state.accepts, accepted);
  a.b(done);
  a.bind(accepted);
  a.mov(kScratch, state.next);
  a.orr(kNextStates, kNextStates, kScratch);
  a.bind(done);
}

void emit_step(a64::Assembler& a, MacroAssembler& masm, const Automaton& automaton) {
  const a64::Mem current = a64::ptr(kText, kOffset);
  a.ldrb(kByte.w(), current);
  a.mov(kNextStates, kStartStates);  // A match may start anywhere.
  for (size_t i = 0; i < automaton.states.size(); ++i) emit_state(a, i, automaton.states[i]);

  const Label unchanged = a.newLabel();
  a.cmp(kNextStates, kStates);
  a.b_eq(unchanged);
  a.mov(kStates, kNextStates);
  masm.snapshot("new states", kOffset, MemWord<uint8_t>(current), kStates);
  a.bind(unchanged);
  a.add(kOffset, kOffset, 1);
}

void emit_search(a64::Assembler& a, MacroAssembler& masm, const Automaton& automaton) {
  const Label next_byte = a.newLabel();
  const Label match = a.newLabel();
  const Label no_match = a.newLabel();
  const Label leave = a.newLabel();

  masm.begin("search");
  emit_text_snapshot(a, masm);
  a.mov(kOffset, 0);
  a.mov(kStartStates, automaton.start);
  a.mov(kStates, kStartStates);

  a.bind(next_byte);
  a.cmp(kStates, 0);
  a.b_mi(match);
  a.cmp(kOffset, kSize);
  a.b_hs(no_match);
  emit_step(a, masm, automaton);
  a.b(next_byte);

  a.bind(match);
  masm.mark(kMatchMark, "match");
  masm.snapshot("end of match", kOffset);
  a.b(leave);

  a.bind(no_match);
  masm.mark(kNoMatchMark, "no match");
  a.mov(kOffset, -1);

  a.bind(leave);
  masm.end();
  a.mov(a64::x0, kOffset);
  a.ret(a64::x30);
}

}  // namespace

Search compile_search(JitRuntime& runtime, const Automaton& automaton, const std::string& name) {
  CodeHolder code;
  code.init(runtime.environment());
  a64::Assembler a(&code);
  MacroAssembler masm(a);
  emit_search(a, masm, automaton);
  return masm.finalize<Search>(runtime, name);
}

}  // namespace regex
