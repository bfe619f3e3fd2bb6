#include "cli/orc_runner/linking.h"

#include <fmt/core.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <pthread.h>

#include <cstdlib>

#include "cli/orc_runner/llvm_errors.h"
#include "cli/orc_runner/thread_locals.h"

// The static part of libgcc has these, for __builtin_cpu_supports.
extern "C" {
int cpu_indicator_init() asm("__cpu_indicator_init");
extern unsigned cpu_model asm("__cpu_model");
extern unsigned cpu_features asm("__cpu_features2");
}

namespace jitprobe::cli {
namespace {

using llvm::orc::LLJIT;

/// What a linker would add from the C library's start files and its static part.
void add_start_files(llvm::Module& module, LLJIT& jit) {
  llvm::orc::SymbolMap symbols;
  const auto add = [&](const char* name, auto* symbol) {
    symbols[jit.mangleAndIntern(name)] = {llvm::orc::ExecutorAddr::fromPtr(symbol),
                                          llvm::JITSymbolFlags::Exported};
  };
  add("atexit", &atexit);
  add("at_quick_exit", &at_quick_exit);
  add("pthread_atfork", &pthread_atfork);
  add("__cpu_indicator_init", &cpu_indicator_init);
  add("__cpu_model", &cpu_model);
  add("__cpu_features2", &cpu_features);
  check(jit.getProcessSymbolsJITDylib()->define(llvm::orc::absoluteSymbols(std::move(symbols))));

  llvm::GlobalVariable* handle = module.getNamedGlobal("__dso_handle");
  if (handle != nullptr && handle->isDeclaration()) {
    handle->setInitializer(llvm::Constant::getNullValue(handle->getValueType()));
  }
}

void resolve_indirect_functions(llvm::Module& module) {
  for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
    if (!llvm::isa<llvm::GlobalIFunc>(alias.getAliasee())) continue;
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  if (module.ifunc_empty() || !llvm::lowerGlobalIFuncUsersAsGlobalCtor(module)) return;
  throw Exception("a variable starts out as the address of an ifunc; take that in a function");
}

/// If `name` is the start or the end of a section, which JITLink defines, keeps all that is in it.
bool keep_section_bounded_by(llvm::Module& module, llvm::StringRef name) {
  if (!name.consume_front("__start_") && !name.consume_front("__stop_")) return false;
  bool exists = false;
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.getSection() != name) continue;
    exists = true;
    if (!object.hasName()) object.setName("unnamed");
    object.setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
  return exists;
}

void resolve_symbols(llvm::Module& module, LLJIT& jit) {
  constexpr size_t kMostNames = 10;
  std::vector<std::string> missing;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() || value.use_empty() || value.getName().starts_with("llvm."))
      continue;
    // Code that is not position-independent takes libraries to be within 2 GB.
    value.setVisibility(llvm::GlobalValue::DefaultVisibility);
    value.setDSOLocal(false);
    const llvm::StringRef name = llvm::GlobalValue::dropLLVMManglingEscape(value.getName());
    // Only linking tells what the module's own assembly defines.
    if (keep_section_bounded_by(module, name) || value.hasExternalWeakLinkage() ||
        llvm::StringRef(module.getModuleInlineAsm()).contains(name)) {
      continue;
    }
    if (!llvm::expectedToOptional(jit.lookup(*jit.getProcessSymbolsJITDylib(), name))) {
      missing.push_back(escaped(llvm::demangle(name)));
    }
  }
  if (missing.empty()) return;
  if (missing.size() > kMostNames) {
    missing[kMostNames] = fmt::format("and {} more", missing.size() - kMostNames);
    missing.resize(kMostNames + 1);
  }
  throw Exception(fmt::format(
      "unresolved symbols: {}. Add their modules with llvm-link, or their library with LD_PRELOAD",
      llvm::join(missing, ", ")));
}

using Prioritized = std::vector<std::pair<int64_t, llvm::Constant*>>;

/// GNU ld runs what is in these sections, and lld does not.
void refuse_old_sections(const llvm::Module& module) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    const llvm::StringRef section = variable.getSection();
    const llvm::StringRef kind = section.substr(0, section.find('.', 1));
    if (kind != ".ctors" && kind != ".dtors") continue;
    throw Exception(fmt::format("it has a {} section, which not every linker runs; use {}",
                                kind.str(), kind == ".ctors" ? ".init_array" : ".fini_array"));
  }
}

/// Adds the functions that the module itself puts in a section such as .init_array.101.
void add_section(llvm::Module& module, llvm::StringRef section, int64_t usual_priority,
                 Prioritized& entries) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    llvm::StringRef suffix = variable.getSection();
    if (!variable.hasInitializer() || !suffix.consume_front(section)) continue;
    int64_t priority = usual_priority;
    if (suffix.consume_front(".")) llvm::to_integer(suffix, priority, 10);
    llvm::Constant* content = variable.getInitializer();
    if (content->getType()->isPointerTy()) entries.emplace_back(priority, content);
    for (unsigned i = 0; content->getType()->isArrayTy() && content->getAggregateElement(i); ++i) {
      entries.emplace_back(priority, content->getAggregateElement(i));
    }
  }
}

/// Replaces `list` with an array called `name`, which also has the `entries`.
void export_by_priority(llvm::Module& module, const char* list, const char* name,
                        Prioritized entries) {
  if (llvm::GlobalVariable* old = module.getNamedGlobal(list); old && old->hasInitializer()) {
    for (const llvm::Value* operand : old->getInitializer()->operand_values()) {
      const auto* entry = llvm::cast<llvm::Constant>(operand);
      entries.emplace_back(entry->getAggregateElement(0U)->getUniqueInteger().getZExtValue(),
                           entry->getAggregateElement(1));
    }
    old->eraseFromParent();
  }
  std::erase_if(entries, [](const auto& entry) { return entry.second->isNullValue(); });
  llvm::stable_sort(entries, llvm::less_first());
  auto functions = llvm::to_vector(llvm::make_second_range(entries));
  llvm::PointerType* pointer = llvm::PointerType::getUnqual(module.getContext());
  functions.push_back(llvm::ConstantPointerNull::get(pointer));
  llvm::ArrayType* type = llvm::ArrayType::get(pointer, functions.size());
  llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, type))
      ->setInitializer(llvm::ConstantArray::get(type, functions));
}

}  // namespace

void link_as_program(llvm::Module& module, LLJIT& jit) {
  refuse_old_sections(module);
  add_start_files(module, jit);
  look_up_foreign_thread_locals(module);
  resolve_indirect_functions(module);
  resolve_symbols(module, jit);

  constexpr int64_t kUsualPriority = 65535;
  Prioritized constructors;
  add_section(module, ".preinit_array", -1, constructors);
  add_section(module, ".init_array", kUsualPriority, constructors);
  export_by_priority(module, "llvm.global_ctors", kConstructors, std::move(constructors));
  Prioritized destructors;
  add_section(module, ".fini_array", kUsualPriority, destructors);
  export_by_priority(module, "llvm.global_dtors", kDestructors, std::move(destructors));
}

}  // namespace jitprobe::cli
