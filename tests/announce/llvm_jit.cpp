// LLVM's ORC with its own support for gdb, and nothing of jitprobe's.
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/LLJITUtils.h>

#include <cstdlib>
#include <string>

namespace {

void check(bool failed) {
  if (failed) std::abort();
}

}  // namespace

/// Compiles a function of this name, and runs it. It calls `callback`.
extern "C" [[gnu::visibility("default")]] void run_in_llvm(const char* name, void (*callback)()) {
  check(LLVMInitializeNativeTarget() != 0 || LLVMInitializeNativeAsmPrinter() != 0);
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, nullptr) != nullptr);
  check(LLVMOrcLLJITEnableDebugSupport(jit) != nullptr);

  // LLVM registers only what has debug information.
  const std::string ir = "define void @" + std::string(name) + R"((ptr %callback) !dbg !3 {
      call void %callback(), !dbg !DILocation(line: 2, scope: !3)
      ret void
    }
    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!2}
    !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
    !1 = !DIFile(filename: "llvm.c", directory: "")
    !2 = !{i32 2, !"Debug Info Version", i32 3}
    !3 = distinct !DISubprogram(name: ")" +
                         name +
                         R"(", file: !1, type: !DISubroutineType(types: !{null}), unit: !0))";
  LLVMOrcThreadSafeContextRef context = LLVMOrcCreateNewThreadSafeContext();
  LLVMModuleRef module = nullptr;
  check(LLVMParseIRInContext(LLVMOrcThreadSafeContextGetContext(context),
                             LLVMCreateMemoryBufferWithMemoryRangeCopy(ir.data(), ir.size(), name),
                             &module, nullptr) != 0);
  check(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                    LLVMOrcCreateNewThreadSafeModule(module, context)) != nullptr);
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit, &address, name) != nullptr);
  reinterpret_cast<void (*)(void (*)())>(address)(callback);
}
