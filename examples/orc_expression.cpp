// A JIT for expressions on LLVM's ORC. The three lines that say "tracing" are all it has of
// jitprobe.
//
//   jitprobe record -- build/examples/orc_expression 'x x * 2 -'
//   jitprobe print trace.jpt
#include <jitprobe/orc.h>  // tracing
#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/TargetSelect.h>

#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

namespace {

/// Adds `double formula(double x)`. The expression is in postfix notation.
void add_formula(llvm::Module& module, const std::string& expression) {
  const std::map<std::string, llvm::Instruction::BinaryOps> operators = {
      {"+", llvm::Instruction::FAdd},
      {"-", llvm::Instruction::FSub},
      {"*", llvm::Instruction::FMul},
      {"/", llvm::Instruction::FDiv}};
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* real = builder.getDoubleTy();
  auto* formula = llvm::Function::Create(llvm::FunctionType::get(real, {real}, false),
                                         llvm::Function::ExternalLinkage, "formula", module);
  formula->getArg(0)->setName("x");
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", formula));

  llvm::SmallVector<llvm::Value*> stack;
  std::istringstream words(expression);
  for (std::string word; words >> word;) {
    if (double number = 0; llvm::to_float(word, number)) {
      stack.push_back(llvm::ConstantFP::get(real, number));
    } else if (word == "x") {
      stack.push_back(formula->getArg(0));
    } else if (operators.contains(word) && stack.size() >= 2) {
      llvm::Value* right = stack.pop_back_val();
      stack.back() = builder.CreateBinOp(operators.at(word), stack.back(), right);
      jitprobe::orc::Probes(builder).snapshot(word, stack.back());  // tracing
    } else {
      throw std::invalid_argument("expected a number, x, or + - * / after two values: " + word);
    }
  }
  if (stack.size() != 1)
    throw std::invalid_argument("it must leave one value, as 'x x * 2 -' does");
  builder.CreateRet(stack.back());
}

}  // namespace

int main(int argc, char** argv) try {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const llvm::ExitOnError or_exit("orc_expression: ");
  const auto jit = or_exit(llvm::orc::LLJITBuilder().create());
  jitprobe::orc::attach(*jit, {.functions = {"*"}});  // tracing

  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = std::make_unique<llvm::Module>("expression", *context);
  add_formula(*module, argc > 1 ? argv[1] : "x x * 2 -");
  or_exit(jit->addIRModule({std::move(module), std::move(context)}));

  auto* formula = or_exit(jit->lookup("formula")).toPtr<double(double)>();
  for (int x = 0; x < 4; ++x) std::cout << "f(" << x << ") = " << formula(x) << '\n';
} catch (const std::exception& error) {
  std::cerr << "orc_expression: " << error.what() << '\n';
  return 1;
}
