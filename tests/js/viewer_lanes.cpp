// Hits one probe twice. Between the hits, lane 2 of a vector and byte 10 of memory change.
#include <jitprobe/asmjit.h>

#include <array>

using namespace asmjit;

int main() {
  JitRuntime runtime;
  CodeHolder code;
  code.init(runtime.environment());
  x86::Assembler a(&code);

  jitprobe::MacroAssembler masm(a);
  a.movups(x86::xmm0, x86::ptr(x86::rdi));
  masm.snapshot("load", jitprobe::Lanes<float>(x86::xmm0),
                jitprobe::Memory(x86::ptr(x86::rdi), 16));
  a.ret();
  const auto load = masm.finalize<void (*)(const float*)>(runtime, "load");
  load(std::array{1.0F, 2.0F, 3.0F, 4.0F}.data());
  load(std::array{1.0F, 2.0F, 3.5F, 4.0F}.data());
}
