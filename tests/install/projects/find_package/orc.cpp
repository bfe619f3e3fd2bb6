#include <jitprobe/orc.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/TargetSelect.h>

int main() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const auto jit = llvm::cantFail(llvm::orc::LLJITBuilder().create());
  jitprobe::orc::attach(*jit);

  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = std::make_unique<llvm::Module>("user", *context);
  llvm::IRBuilder<> builder(*context);
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                             llvm::Function::ExternalLinkage, "run", *module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(*context, "entry", function));
  jitprobe::orc::Probes(builder).print("probe in IR\n");
  builder.CreateRetVoid();

  llvm::cantFail(jit->addIRModule({std::move(module), std::move(context)}));
  llvm::cantFail(jit->lookup("run")).toPtr<void()>()();
}
