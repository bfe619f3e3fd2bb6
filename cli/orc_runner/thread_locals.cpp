#include "cli/orc_runner/thread_locals.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include <array>
#include <optional>
#include <span>

#include "cli/orc_runner/llvm_errors.h"

namespace jitprobe::cli {
namespace {

/// What `__tls_get_addr` takes: a library's number, and an offset in its thread-local block.
using ThreadLocalIndex = std::array<uint64_t, 2>;

std::optional<ThreadLocalIndex> find_thread_local(const std::string& name) {
  struct Search {
    uintptr_t address;  // of this thread's copy
    std::optional<ThreadLocalIndex> index;
  } search{reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, name.c_str()))};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* data) {
        auto& [address, index] = *static_cast<Search*>(data);
        if (library->dlpi_tls_data == nullptr) return 0;
        const uintptr_t offset = address - reinterpret_cast<uintptr_t>(library->dlpi_tls_data);
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          if (segment.p_type == PT_TLS && offset < segment.p_memsz) {
            index = {library->dlpi_tls_modid, offset};
          }
        }
        return 0;
      },
      &search);
  return search.index;
}

}  // namespace

void look_up_foreign_thread_locals(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!variable.isThreadLocal() || !variable.isDeclaration()) continue;
    const std::string name = variable.getName().str();
    const std::optional<ThreadLocalIndex> index = find_thread_local(name);
    if (!index) continue;
    llvm::Constant* content = llvm::ConstantDataArray::get(module.getContext(), *index);
    auto* argument = llvm::cast<llvm::GlobalVariable>(
        module.getOrInsertGlobal("jitprobe.index_of." + name, content->getType()));
    argument->setInitializer(content);
    for (llvm::User* user : llvm::make_early_inc_range(variable.users())) {
      auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
      if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address) {
        throw Exception(fmt::format(
            "it uses a library's thread-local {} without llvm.threadlocal.address; make it with "
            "clang-{}",
            escaped(llvm::demangle(name)), LLVM_VERSION_MAJOR));
      }
      builder.SetInsertPoint(call);
      call->replaceAllUsesWith(builder.CreateCall(
          module.getOrInsertFunction("__tls_get_addr", builder.getPtrTy(), builder.getPtrTy()),
          argument));
      call->eraseFromParent();
    }
    variable.eraseFromParent();
  }
}

}  // namespace jitprobe::cli
