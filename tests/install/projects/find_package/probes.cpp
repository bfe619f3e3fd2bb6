#include <jitprobe/asmjit.h>

#include <cstdio>

int main() {
  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  asmjit::x86::Assembler a(&code);
  jitprobe::MacroAssembler masm(a);

  a.lea(asmjit::x86::eax, asmjit::x86::ptr(asmjit::x86::rdi, 1));
  masm.print("probe ran\n");
  a.ret();
  auto increment = masm.finalize<int (*)(int)>(runtime, "increment");

  int result = increment(41);
  std::fprintf(stderr, "result %d\n", result);
}
