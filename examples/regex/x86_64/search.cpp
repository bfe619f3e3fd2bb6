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

constexpr x86::Gp kText = x86::rdi;
constexpr x86::Gp kSize = x86::rsi;
constexpr x86::Gp kOffset = x86::rax;
constexpr x86::Gp kByte = x86::ecx;
constexpr x86::Gp kStates = x86::rdx;
constexpr x86::Gp kNextStates = x86::r8;
constexpr x86::Gp kStartStates = x86::r9;
constexpr x86::Gp kScratch = x86::r10;

/// A dump has a fixed size, and in a shorter text it would show bytes that are not the text's.
void emit_text_snapshot(x86::Assembler& a, MacroAssembler& masm) {
  constexpr uint32_t kShownBytes = 16;
  const Label too_short = a.newLabel();
  a.cmp(kSize, kShownBytes);
  a.jb(too_short);
  masm.snapshot("text", kSize, Memory(kText, kShownBytes));
  a.bind(too_short);
}

/// One comparison for each run of consecutive bytes in the set.
void emit_jump_if_in(x86::Assembler& a, const ByteSet& bytes, const Label& target) {
  for (int byte = 0; byte < 256; ++byte) {
    if (!bytes[byte]) continue;
    const int low = byte;
    while (byte < 255 && bytes[byte + 1]) ++byte;
    a.lea(kScratch.r32(), x86::ptr(kByte.r64(), -low));
    a.cmp(kScratch.r32(), byte - low);
    a.jbe(target);
  }
}

/// If the state is active and accepts the byte, those that follow it are active next.
void emit_state(x86::Assembler& a, size_t index, const State& state) {
  const Label accepted = a.newLabel();
  const Label done = a.newLabel();
  a.bt(kStates, index);
  a.jnc(done);
  emit_jump_if_in(a, state.accepts, accepted);
  a.jmp(done);
  a.bind(accepted);
  a.mov(kScratch, state.next);
  a.or_(kNextStates, kScratch);
  a.bind(done);
}

void emit_step(x86::Assembler& a, MacroAssembler& masm, const Automaton& automaton) {
  const x86::Mem current = x86::byte_ptr(kText, kOffset);
  a.movzx(kByte, current);
  a.mov(kNextStates, kStartStates);  // A match may start anywhere.
  for (size_t i = 0; i < automaton.states.size(); ++i) emit_state(a, i, automaton.states[i]);

  const Label unchanged = a.newLabel();
  a.cmp(kNextStates, kStates);
  a.je(unchanged);
  a.mov(kStates, kNextStates);
  masm.snapshot("new states", kOffset, MemWord<uint8_t>(current), kStates);
  a.bind(unchanged);
  a.inc(kOffset);
}

void emit_search(x86::Assembler& a, MacroAssembler& masm, const Automaton& automaton) {
  const Label next_byte = a.newLabel();
  const Label match = a.newLabel();
  const Label no_match = a.newLabel();
  const Label leave = a.newLabel();

  masm.begin("search");
  emit_text_snapshot(a, masm);
  a.xor_(kOffset, kOffset);
  a.mov(kStartStates, automaton.start);
  a.mov(kStates, kStartStates);

  a.bind(next_byte);
  a.test(kStates, kStates);
  a.js(match);
  a.cmp(kOffset, kSize);
  a.jae(no_match);
  emit_step(a, masm, automaton);
  a.jmp(next_byte);

  a.bind(match);
  masm.mark(kMatchMark, "match");
  masm.snapshot("end of match", kOffset);
  a.jmp(leave);

  a.bind(no_match);
  masm.mark(kNoMatchMark, "no match");
  a.mov(kOffset, -1);

  a.bind(leave);
  masm.end();
  a.ret();
}

}  // namespace

Search compile_search(JitRuntime& runtime, const Automaton& automaton, const std::string& name) {
  CodeHolder code;
  code.init(runtime.environment());
  x86::Assembler a(&code);
  MacroAssembler masm(a);
  emit_search(a, masm, automaton);
  return masm.finalize<Search>(runtime, name);
}

}  // namespace regex
