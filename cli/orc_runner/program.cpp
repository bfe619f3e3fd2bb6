#include "cli/orc_runner/program.h"

#include <fmt/core.h>
#include <jitprobe/orc.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "jit/orc/names.h"
#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

using llvm::orc::LLJIT;
using Main = int(int, char**, char**);
using Constructor = void(int, char**, char**);
using Destructor = void();

constexpr const char* kConstructors = "jitprobe.constructors";
constexpr const char* kDestructors = "jitprobe.destructors";

/// LLVM's messages have several lines, and quote the module.
std::string escaped_lines(llvm::StringRef text) {
  constexpr size_t kMostBytes = 2000;
  std::string lines;
  for (const llvm::StringRef line : llvm::split(text.take_front(kMostBytes).rtrim(), '\n')) {
    lines += (lines.empty() ? "" : "\n") + escaped(line);
  }
  return lines;
}

void check(llvm::Error error) {
  if (error) throw Exception(escaped_lines(toString(std::move(error))));
}

template <typename T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// LLVM would abort, which looks like a crash of the program.
void exit_on_fatal_error(void* path, const char* reason, bool /*wants_crash_report*/) {
  fmt::print(stderr, "jitprobe: can't run {}: {}\n", escaped(*static_cast<std::string*>(path)),
             escaped_lines(reason));
  _exit(1);
}

/// Bitcode of a later version may also read without an error, and mean something else.
void refuse_newer_bitcode(llvm::MemoryBufferRef file) {
  const std::string producer =
      llvm::expectedToOptional(llvm::getBitcodeProducerString(file)).value_or("");
  llvm::StringRef version = producer;
  int major = 0;
  if (!version.consume_front("LLVM") || llvm::StringRef(version).consumeInteger(10, major)) return;
  if (major <= LLVM_VERSION_MAJOR) return;
  throw Exception(
      fmt::format("it is bitcode from LLVM {0}, which is newer than jitprobe's LLVM {1}; make it "
                  "with clang-{1}",
                  escaped(version), LLVM_VERSION_MAJOR));
}

std::unique_ptr<llvm::Module> read_module(const std::string& path, llvm::LLVMContext& context) {
  if (std::error_code absent; is_other(std::filesystem::status(path, absent))) {
    throw Exception("it is not a regular file, and must be read twice; save it to one first");
  }
  const auto file = checked(errorOrToExpected(llvm::MemoryBuffer::getFile(path)));
  llvm::StringRef bytes = file->getBuffer();
  bytes.consume_front("\xef\xbb\xbf");
  const llvm::MemoryBufferRef content(bytes, path);
  refuse_newer_bitcode(content);

  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseIR(content, problem, context);
  if (!module) {
    const std::string place =
        problem.getLineNo() > 0
            ? fmt::format("line {}, column {}: ", problem.getLineNo(), problem.getColumnNo() + 1)
            : "";
    throw Exception(
        fmt::format("it is not valid IR for LLVM {0}: {1}{2}. `clang-{0} -c -emit-llvm` makes that "
                    "from C or C++",
                    LLVM_VERSION_MAJOR, place, escaped_lines(problem.getMessage())));
  }
  std::string faults;
  if (llvm::raw_string_ostream out(faults); llvm::verifyModule(*module, &out)) {
    throw Exception("it is not valid IR: " + escaped_lines(faults));
  }
  return module;
}

void check_target(const llvm::Module& module, const llvm::Triple& host) {
  const llvm::Triple target(module.getTargetTriple());
  if (target.str().empty()) return;
  const bool suits_system = target.getOS() == host.getOS() || target.isOSUnknown();
  if (target.getArch() == host.getArch() && suits_system) return;
  throw Exception(
      fmt::format("it is for {}; compile it for {}", escaped(target.str()), host.str()));
}

const llvm::Function& main_of(const llvm::Module& module) {
  const llvm::Function* main = module.getFunction("main");
  if (main == nullptr || main->isDeclarationForLinker() || main->hasLocalLinkage()) {
    throw Exception("it defines no public function `main`; llvm-link joins it to one that does");
  }
  return *main;
}

void check_pattern(const llvm::Module& module, const std::string& pattern) {
  for (const llvm::Function& function : module) {
    if (!function.isDeclarationForLinker() && orc::is_chosen(function.getName(), {pattern})) return;
  }
  throw Exception(
      fmt::format("none of its functions matches '{}'; `llvm-nm -C` lists those of bitcode. One "
                  "that was inlined everywhere is gone",
                  escaped(pattern)));
}

/// What a linker would add from the C library's start files and its static part.
void add_start_files(llvm::Module& module, LLJIT& jit) {
  llvm::orc::SymbolMap symbols;
  const auto add = [&](const char* name, auto* function) {
    symbols[jit.mangleAndIntern(name)] = {llvm::orc::ExecutorAddr::fromPtr(function),
                                          llvm::JITSymbolFlags::Exported};
  };
  add("atexit", &atexit);
  add("at_quick_exit", &at_quick_exit);
  add("pthread_atfork", &pthread_atfork);
  check(jit.getProcessSymbolsJITDylib()->define(llvm::orc::absoluteSymbols(std::move(symbols))));

  llvm::GlobalVariable* handle = module.getNamedGlobal("__dso_handle");
  if (handle != nullptr && handle->isDeclaration()) {
    handle->setInitializer(llvm::Constant::getNullValue(handle->getValueType()));
  }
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
    if (value.hasExternalWeakLinkage() ||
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

/// Replaces `list` with an array called `name`, in the order of priority, that ends with null.
void export_by_priority(llvm::Module& module, const char* list, const char* name) {
  std::vector<std::pair<uint64_t, llvm::Constant*>> entries;
  if (llvm::GlobalVariable* old = module.getNamedGlobal(list); old && old->hasInitializer()) {
    for (const llvm::Value* operand : old->getInitializer()->operand_values()) {
      const auto* entry = llvm::cast<llvm::Constant>(operand);
      if (entry->getAggregateElement(1)->isNullValue()) continue;
      entries.emplace_back(entry->getAggregateElement(0U)->getUniqueInteger().getZExtValue(),
                           entry->getAggregateElement(1));
    }
    old->eraseFromParent();
  }
  llvm::stable_sort(entries, llvm::less_first());
  auto functions = llvm::to_vector(llvm::make_second_range(entries));
  llvm::PointerType* pointer = llvm::PointerType::getUnqual(module.getContext());
  functions.push_back(llvm::ConstantPointerNull::get(pointer));
  llvm::ArrayType* type = llvm::ArrayType::get(pointer, functions.size());
  llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, type))
      ->setInitializer(llvm::ConstantArray::get(type, functions));
}

std::unique_ptr<LLJIT> make_jit() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  // The usual platform has an `atexit` of its own, which `exit` knows nothing of.
  return checked(
      llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
}

[[noreturn]] void refuse(const std::string& path, const Exception& cause) {
  throw Exception(fmt::format("can't run {}: {}", escaped(path), cause.what()));
}

}  // namespace

struct Program::State {
  std::string path;
  std::unique_ptr<LLJIT> jit;
  bool main_has_result = true;
};

Program::Program(const ProgramOptions& options) try
    : state_(std::make_unique<State>(State{options.path, make_jit()})) {
  llvm::install_fatal_error_handler(exit_on_fatal_error, &state_->path);
  LLJIT& jit = *state_->jit;
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module = read_module(options.path, *context);
  check_target(*module, jit.getTargetTriple());
  state_->main_has_result = !main_of(*module).getReturnType()->isVoidTy();
  for (const std::string& pattern : options.functions) check_pattern(*module, pattern);
  add_start_files(*module, jit);
  resolve_symbols(*module, jit);
  export_by_priority(*module, "llvm.global_ctors", kConstructors);
  export_by_priority(*module, "llvm.global_dtors", kDestructors);

  if (!options.functions.empty()) {
    orc::Options chosen = {.functions = options.functions};
    if (options.blocks) chosen.blocks = options.functions;
    orc::attach(jit, std::move(chosen));
  }
  check(jit.addIRModule({std::move(module), std::move(context)}));
} catch (const Exception& cause) {
  refuse(options.path, cause);
}

Program::~Program() = default;

void Program::run(int argc, char** argv) {
  const auto address_of = [&](const char* name) {
    try {
      return checked(state_->jit->lookup(name));
    } catch (const Exception& cause) {
      refuse(state_->path, cause);
    }
  };
  auto* const main = address_of("main").toPtr<Main*>();
  auto* constructor = address_of(kConstructors).toPtr<Constructor**>();
  auto* destructor = address_of(kDestructors).toPtr<Destructor**>();

  // These run last, and backwards. `exit` leaves this object, and so the code, alive.
  for (; *destructor != nullptr; ++destructor) std::atexit(*destructor);
  for (; *constructor != nullptr; ++constructor) (*constructor)(argc, argv, environ);
  const int status = main(argc, argv, environ);
  std::exit(state_->main_has_result ? status : 0);
}

}  // namespace jitprobe::cli
