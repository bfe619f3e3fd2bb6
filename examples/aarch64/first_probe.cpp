// With no set-up, a print probe writes to stderr when the generated code runs.
#include <jitprobe/asmjit.h>

using namespace asmjit;

int main() {
  JitRuntime runtime;
  CodeHolder code;
  code.init(runtime.environment());
  a64::Assembler a(&code);

  jitprobe::MacroAssembler masm(a);
  a.add(a64::x2, a64::x0, a64::x1);
  masm.print(a64::x0, " + ", a64::x1, " = ", a64::x2, "\n");
  a.mov(a64::x0, a64::x2);
  a.ret(a64::x30);
  masm.finalize<long (*)(long, long)>(runtime, "add")(40, 2);
}
