// Hooks into an LLJIT at two places: in front of its compiler, and in its linker.
#include <jitprobe/orc.h>

#include <jitprobe/adapter.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <memory>
#include <mutex>

#include "jit/orc/instrument.h"
#include "jit/orc/linked_object.h"

namespace jitprobe::orc {
namespace {

using llvm::orc::IRCompileLayer;
using llvm::orc::JITDylib;
using llvm::orc::MaterializationResponsibility;
using llvm::orc::ResourceKey;
using Compiler = std::unique_ptr<IRCompileLayer::IRCompiler>;

/// LLVM is built without exceptions, so none may pass through it.
llvm::Error as_error(llvm::StringRef unit, llvm::function_ref<void()> action) {
  try {
    action();
    return llvm::Error::success();
  } catch (const std::exception& error) {
    return llvm::createStringError(llvm::inconvertibleErrorCode(),
                                   "jitprobe: module '" + unit + "': " + error.what());
  }
}

// The public hook, the transform layer, holds one function and won't give it back: using it would
// drop the user's optimizer, or be dropped by it. So the compiler is wrapped. It is a private
// member, which an explicit instantiation may name.
Compiler& compiler_of(IRCompileLayer& layer);

template <Compiler IRCompileLayer::* kMember>
struct CompilerAccess {
  friend Compiler& compiler_of(IRCompileLayer& layer) { return layer.*kMember; }
};
template struct CompilerAccess<&IRCompileLayer::Compile>;

class InstrumentingCompiler : public IRCompileLayer::IRCompiler {
 public:
  InstrumentingCompiler(Compiler inner, Options options)
      : IRCompiler(inner->getManglingOptions()),
        inner_(std::move(inner)),
        options_(std::move(options)) {}

  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> operator()(llvm::Module& module) override {
    if (llvm::Error error = as_error(module.getName(), [&] { instrument(module, options_); })) {
      return error;
    }
    return (*inner_)(module);
  }

 private:
  Compiler inner_;
  Options options_;
};

/// The JIT finds the C library's own functions where the program does not link jitprobe directly.
llvm::Error link_to_stand_ins(llvm::jitlink::LinkGraph& graph) {
  for (llvm::jitlink::Symbol* symbol : graph.external_symbols()) {
    symbol->getAddressable().setAddress(llvm::orc::ExecutorAddr::fromPtr(
        jitprobe_stand_in_for(symbol->getAddress().toPtr<const void*>())));
  }
  return llvm::Error::success();
}

class LinkerPlugin : public llvm::orc::ObjectLinkingLayer::Plugin {
 public:
  void modifyPassConfig(MaterializationResponsibility& unit, llvm::jitlink::LinkGraph& /*graph*/,
                        llvm::jitlink::PassConfiguration& passes) override {
    const auto object = std::make_shared<LinkedObject>();
    passes.PrePrunePasses.emplace_back([object](llvm::jitlink::LinkGraph& graph) {
      return as_error(graph.getName(), [&] { object->read(graph); });
    });
    passes.PostPrunePasses.emplace_back([object](llvm::jitlink::LinkGraph& graph) {
      return as_error(graph.getName(), [&] { object->link_counts(graph); });
    });
    passes.PreFixupPasses.insert(passes.PreFixupPasses.begin(), link_to_stand_ins);
    passes.PostFixupPasses.emplace_back([object](llvm::jitlink::LinkGraph& graph) {
      return as_error(graph.getName(), [&] { object->write_sites(graph); });
    });
    const std::scoped_lock lock(mutex_);
    linking_[&unit] = object;
  }

  // No lookup returns the object's symbols before this has.
  llvm::Error notifyEmitted(MaterializationResponsibility& unit) override {
    const std::shared_ptr<LinkedObject> object = take(unit);
    if (!object) return llvm::Error::success();
    Functions functions;
    llvm::Error error = as_error(unit.getTargetJITDylib().getName(),
                                 [&] { object->register_functions(functions); });
    if (!error) {
      error = unit.withResourceKeyDo([&](ResourceKey key) {
        const std::scoped_lock lock(mutex_);
        llvm::append_range(registered_[key], functions);
      });
    }
    if (error) release(functions);
    return error;
  }

  llvm::Error notifyFailed(MaterializationResponsibility& unit) override {
    take(unit);
    return llvm::Error::success();
  }

  llvm::Error notifyRemovingResources(JITDylib& library, ResourceKey key) override {
    const std::scoped_lock lock(mutex_);
    const auto removed = registered_.extract(key);
    return as_error(library.getName(), [&] {
      if (removed) release(removed.mapped());
    });
  }

  void notifyTransferringResources(JITDylib& /*library*/, ResourceKey to,
                                   ResourceKey from) override {
    const std::scoped_lock lock(mutex_);
    if (const auto moved = registered_.extract(from)) {
      llvm::append_range(registered_[to], moved.mapped());
    }
  }

 private:
  using Functions = std::vector<const void*>;

  static void release(const Functions& functions) {
    for (const void* function : functions) release_code(function);
  }

  std::shared_ptr<LinkedObject> take(MaterializationResponsibility& unit) {
    const std::scoped_lock lock(mutex_);
    const auto taken = linking_.extract(&unit);
    return taken ? taken.mapped() : nullptr;
  }

  std::mutex mutex_;
  std::map<MaterializationResponsibility*, std::shared_ptr<LinkedObject>> linking_;
  std::map<ResourceKey, Functions> registered_;
};

/// LLVM 19 crashes while it lists the registers that are live at a patchpoint, if one is in no
/// register class: on x86-64, before any call or floating-point operation. Probes need no such
/// list.
void stop_listing_live_registers() {
  llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup("enable-patchpoint-liveness");
  if (option == nullptr) throw Exception("can't attach: this is not the library of LLVM 19");
  static_cast<llvm::cl::opt<bool>*>(option)->setValue(false);
}

}  // namespace

void attach(llvm::orc::LLJIT& jit, Options options) {
  auto* linker = llvm::dyn_cast<llvm::orc::ObjectLinkingLayer>(&jit.getObjLinkingLayer());
  if (linker == nullptr) {
    throw Exception(
        "can't attach to a JIT that is not on JITLink: leave out "
        "LLJITBuilder::setObjectLinkingLayerCreator, or have it return an "
        "llvm::orc::ObjectLinkingLayer in place of the RTDyldObjectLinkingLayer");
  }
  if (dynamic_cast<llvm::orc::SelfExecutorProcessControl*>(
          &jit.getExecutionSession().getExecutorProcessControl()) == nullptr) {
    throw Exception(
        "can't attach to a JIT whose code runs in another process: build it with a "
        "SelfExecutorProcessControl, as is the default");
  }
  Compiler& compiler = compiler_of(jit.getIRCompileLayer());
  if (dynamic_cast<InstrumentingCompiler*>(compiler.get()) != nullptr) {
    throw Exception("can't attach to a JIT twice: give all patterns to the first call");
  }
  static std::once_flag once;
  std::call_once(once, [] {
    stop_listing_live_registers();
    llvm::InitializeNativeTargetAsmParser();  // for block counts
  });
  compiler = std::make_unique<InstrumentingCompiler>(std::move(compiler), std::move(options));
  linker->addPlugin(std::make_shared<LinkerPlugin>());
}

}  // namespace jitprobe::orc
