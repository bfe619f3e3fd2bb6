#include "jit/orc/names.h"

#include <fnmatch.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Function.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace jitprobe::orc {
namespace {

/// "ns::f" for the symbol of "ns::f(int)".
std::string name_without_parameters(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction()) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      demangler.getFunctionName(nullptr, nullptr), &std::free);
  return name.get();
}

/// A lazy JIT renames a local function to __orc_lcl.NAME.NUMBER. This gives NAME.
std::string_view original_symbol(std::string_view symbol) {
  constexpr std::string_view kPromoted = "__orc_lcl.";
  if (symbol.starts_with(kPromoted)) {
    symbol.remove_prefix(kPromoted.size());
    symbol = symbol.substr(0, symbol.rfind('.'));
  }
  return symbol;
}

}  // namespace

std::string display_name(std::string_view symbol) {
  return llvm::demangle(original_symbol(symbol));
}

bool is_chosen(std::string_view symbol, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const auto matches = [&](const std::string& name) {
      return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    const std::string original(original_symbol(symbol));
    return matches(original) || matches(display_name(original)) ||
           matches(name_without_parameters(original));
  });
}

bool is_too_small_to_time(const llvm::Function& function) {
  constexpr unsigned kFewestInstructions = 200;
  if (function.getName() == "main" || function.getInstructionCount() >= kFewestInstructions) {
    return false;
  }
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> loops;
  llvm::FindFunctionBackedges(function, loops);
  return loops.empty();
}

}  // namespace jitprobe::orc
