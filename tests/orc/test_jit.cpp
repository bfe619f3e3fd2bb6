#include "tests/orc/test_jit.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

namespace jitprobe::test {
namespace {

using namespace llvm::orc;

void check(llvm::Error error) {
  if (error) throw Exception(llvm::toString(std::move(error)));
}

template <typename Builder>
std::unique_ptr<LLJIT> make_jit(const JitSetup& setup) {
  auto machine = llvm::cantFail(JITTargetMachineBuilder::detectHost());
  if (setup.fast_codegen) machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
  Builder builder;
  builder.setJITTargetMachineBuilder(machine).setNumCompileThreads(setup.threads);
  if (setup.old_linker) {
    builder.setObjectLinkingLayerCreator([](ExecutionSession& session, const llvm::Triple&) {
      return std::make_unique<RTDyldObjectLinkingLayer>(
          session, [] { return std::make_unique<llvm::SectionMemoryManager>(); });
    });
  }
  return llvm::cantFail(builder.create());
}

llvm::Expected<ThreadSafeModule> optimize(ThreadSafeModule module,
                                          MaterializationResponsibility& /*unit*/) {
  module.withModuleDo([](llvm::Module& each) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    llvm::cantFail(llvm::unwrap(LLVMRunPasses(llvm::wrap(&each), "default<O2>", nullptr, options)));
    LLVMDisposePassBuilderOptions(options);
  });
  return module;
}

}  // namespace

struct TestJit::State {
  JitSetup setup;
  std::string reported;
  std::unique_ptr<LLJIT> jit;
  std::vector<ResourceTrackerSP> trackers;
};

TestJit::TestJit(const orc::Options& options, JitSetup setup) : state_(new State{.setup = setup}) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  state_->jit = setup.lazy ? make_jit<LLLazyJITBuilder>(setup) : make_jit<LLJITBuilder>(setup);
  state_->jit->getExecutionSession().setErrorReporter(
      [this](llvm::Error error) { state_->reported += llvm::toString(std::move(error)); });
  if (setup.attached) orc::attach(*state_->jit, options);
  if (setup.optimize) state_->jit->getIRTransformLayer().setTransform(optimize);
}

TestJit::~TestJit() = default;

void TestJit::attach_again() { orc::attach(*state_->jit); }

size_t TestJit::add(const std::string& ir, const AddProbes& add_probes) {
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(ir, diagnostic, *context);
  if (!module) throw Exception(diagnostic.getMessage().str());
  module->setDataLayout(state_->jit->getDataLayout());
  if (add_probes) {
    llvm::Function& function = *module->getFunction("f");
    llvm::IRBuilder<> builder(&function.back().back());
    add_probes(orc::Probes(builder), [&](const std::string& name) {
      return function.getValueSymbolTable()->lookup(name);
    });
  }
  ThreadSafeModule unit(std::move(module), std::move(context));
  state_->trackers.push_back(state_->jit->getMainJITDylib().createResourceTracker());
  check(state_->setup.lazy ? static_cast<LLLazyJIT&>(*state_->jit).addLazyIRModule(std::move(unit))
                           : state_->jit->addIRModule(state_->trackers.back(), std::move(unit)));
  return state_->trackers.size() - 1;
}

void TestJit::remove(size_t tracker) { check(state_->trackers[tracker]->remove()); }

void TestJit::transfer(size_t from, size_t to) {
  state_->trackers[from]->transferTo(*state_->trackers[to]);
}

uint64_t TestJit::address_of(const std::string& name) {
  auto address = state_->jit->lookup(name);
  if (!address) throw Exception(state_->reported + llvm::toString(address.takeError()));
  return address->getValue();
}

}  // namespace jitprobe::test
