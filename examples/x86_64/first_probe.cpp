// With no set-up, a print probe writes to stderr when the generated code runs.
#include <jitprobe/asmjit.h>

using namespace asmjit;

int main() {
  JitRuntime runtime;
  CodeHolder code;
  code.init(runtime.environment());
  x86::Assembler a(&code);

  jitprobe::MacroAssembler masm(a);
  a.lea(x86::rax, x86::ptr(x86::rdi, x86::rsi));
  masm.print(x86::rdi, " + ", x86::rsi, " = ", x86::rax, "\n");
  a.ret();
  masm.finalize<long (*)(long, long)>(runtime, "add")(40, 2);
}
