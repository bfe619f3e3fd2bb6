#include "jit/orc/counts.h"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "jit/orc/architecture.h"
#include "jit/orc/plan.h"

namespace jitprobe::orc {
namespace {

llvm::CallInst* call(llvm::IRBuilderBase& builder, const architecture::Assembly& assembly,
                     llvm::Type* result, llvm::ArrayRef<llvm::Value*> operands = {}) {
  llvm::SmallVector<llvm::Type*, 1> types;
  for (const llvm::Value* operand : operands) types.push_back(operand->getType());
  llvm::CallInst* made =
      builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false),
                                              assembly.text, assembly.constraints, true),
                         operands);
  made->setDoesNotThrow();
  made->setOnlyAccessesInaccessibleMemory();
  return made;
}

/// Outside the entry block, one of these would be made anew at each call.
void gather_fixed_allocas(llvm::BasicBlock& entry, llvm::Instruction* before) {
  for (llvm::Instruction& each :
       llvm::make_early_inc_range(llvm::make_range(before->getIterator(), entry.end()))) {
    const auto* alloca = llvm::dyn_cast<llvm::AllocaInst>(&each);
    if (alloca != nullptr && alloca->isStaticAlloca()) each.moveBefore(before);
  }
}

}  // namespace

BlockCounter::BlockCounter(llvm::IRBuilderBase& builder)
    : counters_(call(builder, architecture::load_counters(), builder.getPtrTy())) {}

void BlockCounter::insert(llvm::IRBuilderBase& builder, size_t plan) {
  if (builder.GetInsertBlock() == counters_->getParent()) {
    builder.SetInsertPoint(counters_->getParent(), std::next(counters_->getIterator()));
  }
  call(builder, architecture::add_to_counter(fmt::format("{}{}", kCounterSymbol, plan)),
       builder.getVoidTy(), {counters_});
}

void BlockCounter::finish() {
  llvm::BasicBlock* entry = counters_->getParent();
  gather_fixed_allocas(*entry, counters_);
  llvm::Instruction* rest = counters_->getNextNode();
  llvm::IRBuilder<> builder(rest);
  llvm::Value* is_first = builder.CreateIsNull(counters_);
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
      is_first, rest, false, llvm::MDBuilder(entry->getContext()).createUnlikelyBranchWeights()));
  llvm::CallInst* found = call(builder, architecture::find_counters(), builder.getPtrTy());

  builder.SetInsertPoint(rest);
  llvm::PHINode* either = builder.CreatePHI(builder.getPtrTy(), 2);
  counters_->replaceUsesWithIf(either, [&](llvm::Use& use) { return use.getUser() != is_first; });
  either->addIncoming(counters_, entry);
  either->addIncoming(found, found->getParent());
}

}  // namespace jitprobe::orc
