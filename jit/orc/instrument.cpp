// Chooses where sites go: at entries, exits, basic blocks, and wherever unwinding stops.
#include "jit/orc/instrument.h"

#include <fmt/format.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "jit/orc/architecture.h"
#include "jit/orc/counts.h"
#include "jit/orc/names.h"
#include "jit/orc/plan.h"
#include "jit/orc/sites.h"
#include "runtime/mark_names.h"

namespace jitprobe::orc {
namespace {

constexpr size_t kMostArguments = 256;

/// LLJIT adds these to run constructors and destructors.
bool is_llvm_helper(const llvm::Function& function) {
  return function.getParent()->getName() == "__standard_lib" ||
         function.getName().starts_with("__orc_init_func.") ||
         function.getName().starts_with("__orc_deinit_func.");
}

/// Whether the code generator can make a tail call in spite of this behind it.
bool makes_no_code(const llvm::Instruction& instruction) {
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return intrinsic->isAssumeLikeIntrinsic();
  }
  return llvm::isa<llvm::BitCastInst, llvm::TruncInst, llvm::PtrToIntInst, llvm::IntToPtrInst,
                   llvm::ExtractValueInst, llvm::InsertValueInst>(instruction);
}

llvm::CallInst* tail_call_before(llvm::Instruction& terminator) {
  llvm::Instruction* last = terminator.getPrevNode();
  while (last != nullptr && makes_no_code(*last)) last = last->getPrevNode();
  auto* call = llvm::dyn_cast_or_null<llvm::CallInst>(last);
  if (call == nullptr || call->isMustTailCall()) return call;
  const bool may_jump = call->isTailCall() && !call->isInlineAsm() &&
                        !llvm::isa<llvm::IntrinsicInst>(call) &&
                        !call->getFunction()->getFnAttribute("disable-tail-calls").getValueAsBool();
  return may_jump ? call : nullptr;
}

/// Whether returning `result` leaves nothing to do after the call.
bool passes_on(const llvm::Value* result, const llvm::CallInst& call) {
  if (result == nullptr || llvm::isa<llvm::UndefValue>(result) || result == &call ||
      result == call.getReturnedArgOperand()) {
    return true;
  }
  const auto* step = llvm::dyn_cast<llvm::Instruction>(result);
  return step != nullptr && makes_no_code(*step) &&
         llvm::all_of(step->operands(), [&](const llvm::Use& use) { return passes_on(use, call); });
}

/// The optimizer merges returns, and the code generator copies them back behind tail calls. A site
/// in the merged block would keep it from that, so it is done here.
void return_behind_tail_calls(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
    auto* ret = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (ret == nullptr || llvm::pred_empty(&block)) continue;
    const auto does_nothing = [&](const llvm::Instruction& each) {
      return llvm::isa<llvm::PHINode>(each) || (makes_no_code(each) && each.use_empty());
    };
    if (!std::all_of(block.begin(), ret->getIterator(), does_nothing)) continue;
    for (llvm::BasicBlock* from : llvm::to_vector(llvm::predecessors(&block))) {
      auto* branch = llvm::dyn_cast<llvm::BranchInst>(from->getTerminator());
      if (branch == nullptr || branch->isConditional()) continue;
      const llvm::CallInst* call = tail_call_before(*branch);
      const llvm::Value* result = ret->getReturnValue();
      if (result != nullptr) result = result->DoPHITranslation(&block, from);
      if (call != nullptr && passes_on(result, *call)) {
        llvm::FoldReturnIntoUncondBranch(ret, &block, from);
      }
    }
    if (llvm::pred_empty(&block) && !block.hasAddressTaken()) block.eraseFromParent();
  }
}

/// The instruction with which the function is left: a tail call, or else the return itself.
llvm::Instruction* exit_of(llvm::ReturnInst& ret) {
  if (llvm::CallInst* call = ret.getParent()->getTerminatingDeoptimizeCall()) return call;
  llvm::CallInst* call = tail_call_before(ret);
  if (call != nullptr && passes_on(ret.getReturnValue(), *call)) return call;
  return &ret;
}

/// Where the function goes on after an exception or a longjmp has left its callees.
std::vector<llvm::Instruction*> landings_of(llvm::Function& function) {
  std::vector<llvm::Instruction*> landings;
  for (llvm::BasicBlock& block : function) {
    if (block.isLandingPad()) landings.push_back(&*block.getFirstInsertionPt());
    for (llvm::Instruction& instruction : block) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr || call->isMustTailCall()) continue;
      if (!call->hasFnAttr(llvm::Attribute::ReturnsTwice) &&
          call->getIntrinsicID() != llvm::Intrinsic::eh_sjlj_setjmp) {
        continue;
      }
      landings.push_back(call->isTerminator() ? &*call->getSuccessor(0)->getFirstInsertionPt()
                                              : call->getNextNode());
    }
  }
  return landings;
}

class FunctionInstrumenter {
 public:
  FunctionInstrumenter(llvm::Function& function, SiteWriter& writer)
      : function_(&function),
        writer_(&writer),
        builder_(function.getContext()),
        name_(display_name(function.getName())) {}

  void count_blocks() {
    move_to_start(function_->getEntryBlock());
    BlockCounter counter(builder_);
    size_t index = 0;
    for (llvm::BasicBlock& block : *function_) {
      const std::string label = block.hasName() ? block.getName().str() : std::to_string(index);
      ++index;
      if (block.getFirstInsertionPt() == block.end()) continue;
      move_to_start(block);
      counter.insert(
          builder_,
          writer_->add_plan(encode_plan({.kind = ProbeKind::count, .name = name_ + ":" + label})));
    }
    counter.finish();
  }

  void make_slice(bool with_values) {
    for (llvm::BasicBlock& block : *function_) {
      auto* ret = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
      if (ret == nullptr) continue;
      llvm::Instruction* exit = exit_of(*ret);
      builder_.SetInsertPoint(exit);
      IrProbe end{.plan = {.kind = ProbeKind::end, .name = name_}};
      llvm::Value* result = exit == ret && with_values ? ret->getReturnValue() : nullptr;
      if (result != nullptr && IrProbe::is_scalar(*result)) add_value(end, result, "result");
      insert_with_frame(std::move(end));
    }

    move_to_start(function_->getEntryBlock());
    IrProbe begin{.plan = {.kind = ProbeKind::begin, .name = name_}};
    for (llvm::Argument& argument : function_->args()) {
      if (!with_values || argument.getArgNo() == kMostArguments) break;
      if (!IrProbe::is_scalar(argument)) continue;
      add_value(begin, &argument,
                argument.hasName() ? argument.getName().str()
                                   : fmt::format("arg{}", argument.getArgNo()));
    }
    insert_with_frame(std::move(begin));
  }

  void mark_landings(const std::vector<llvm::Instruction*>& landings) {
    for (llvm::Instruction* landing : landings) {
      builder_.SetInsertPoint(landing);
      insert_with_frame({.plan = {.kind = ProbeKind::mark,
                                  .name = std::string(mark_names::kLanding) + name_,
                                  .role = SiteRole::landing}});
    }
  }

 private:
  /// The site takes the source line of the first instruction that has one.
  void move_to_start(llvm::BasicBlock& block) {
    builder_.SetInsertPoint(&block, block.getFirstInsertionPt());
    const auto located = llvm::find_if(block, [](const llvm::Instruction& each) {
      return each.getDebugLoc() && each.getDebugLoc().getLine() != 0;
    });
    if (located != block.end()) builder_.SetCurrentDebugLocation(located->getDebugLoc());
  }

  void add_value(IrProbe& probe, llvm::Value* value, const std::string& name) {
    probe.add_value(builder_, value, name == "frame" ? "%frame" : name);
  }

  /// By this item, the reader finds the slices that were left without their end.
  void insert_with_frame(IrProbe probe) {
    probe.plan.items.push_back({.kind = ItemKind::value,
                                .text = "frame",
                                .reg = architecture::frame_pointer(),
                                .role = ItemRole::frame});
    writer_->insert(builder_, probe);
  }

  llvm::Function* function_;
  SiteWriter* writer_;
  llvm::IRBuilder<> builder_;
  std::string name_;
};

void instrument_function(llvm::Function& function, const Options& options, SiteWriter& writer) {
  const bool is_excluded = is_chosen(function.getName(), options.exclude);
  const bool is_wanted = !is_excluded && is_chosen(function.getName(), options.functions);
  bool is_slice = is_wanted && !options.counts_only &&
                  !(options.leaves_out_small && is_too_small_to_time(function));
  bool is_counted = (is_wanted && options.counts_only) ||
                    (!is_excluded && is_chosen(function.getName(), options.blocks));
  // A function that is not chosen may still catch what a chosen one throws.
  bool has_landings =
      !options.functions.empty() && !options.counts_only && !landings_of(function).empty();
  const auto leave_out = [&](bool& part, std::string_view why) {
    if (std::exchange(part, false)) {
      fmt::print(stderr, "jitprobe: {:?} {}\n", display_name(function.getName()), why);
    }
  };
  if (function.hasFnAttribute(llvm::Attribute::Naked)) {
    leave_out(is_counted, "is not counted: it is naked");
  }
  if ((is_slice || has_landings) && !can_hold_sites(function)) {
    leave_out(is_slice, "has no slice: it can't have a frame pointer");
    has_landings = false;
  }
  if (!is_slice && !is_counted && !has_landings) return;
  if (is_slice || is_counted) return_behind_tail_calls(function);
  FunctionInstrumenter instrumenter(function, writer);
  if (is_counted) instrumenter.count_blocks();
  if (is_slice) instrumenter.make_slice(options.values);
  if (has_landings) instrumenter.mark_landings(landings_of(function));
}

void verify(const llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  bool has_bad_debug_info = false;  // which does not keep it from running
  if (llvm::verifyModule(module, &stream, &has_bad_debug_info)) {
    throw Exception("it is not valid IR: " + llvm::StringRef(faults).rtrim().str());
  }
  for (const llvm::Function& function : module) {
    if (function.getName().starts_with("llvm.experimental.patchpoint") && !function.use_empty()) {
      throw Exception(
          "it has patchpoints of its own, whose stack maps would lack the live registers: compile "
          "it in a process that attaches no JIT");
    }
  }
}

}  // namespace

void instrument(llvm::Module& module, const Options& options) {
  verify(module);
  SiteWriter writer(module);
  writer.replace_placeholders();
  for (llvm::Function& function : module) {
    if (function.isDeclarationForLinker() || is_llvm_helper(function)) continue;
    // A private function would have no symbol, by which to find it in the object.
    if (function.hasPrivateLinkage()) function.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (!function.hasName() && function.hasLocalLinkage()) function.setName("unnamed");
    instrument_function(function, options, writer);
  }
  writer.finish();
}

}  // namespace jitprobe::orc
