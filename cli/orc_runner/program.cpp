#include "cli/orc_runner/program.h"

#include <fmt/core.h>
#include <jitprobe/orc.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "cli/orc_runner/linking.h"
#include "cli/orc_runner/llvm_errors.h"
#include "jit/orc/names.h"
#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

using llvm::orc::LLJIT;
using Main = int(int, char**, char**);
using Constructor = void(int, char**, char**);
using Destructor = void();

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
  size_t small_functions = 0;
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
  for (const std::string& pattern : options.exclude) check_pattern(*module, pattern);
  if (options.leaves_out_small && !options.counts_only) {
    state_->small_functions = llvm::count_if(*module, [&](const llvm::Function& function) {
      return !function.isDeclarationForLinker() && orc::is_too_small_to_time(function) &&
             !orc::is_chosen(function.getName(), options.exclude);
    });
  }
  link_as_program(*module, jit);

  if (!options.functions.empty()) {
    orc::Options chosen = {.functions = options.functions,
                           .counts_only = options.counts_only,
                           .exclude = options.exclude,
                           .leaves_out_small = options.leaves_out_small};
    if (options.blocks) chosen.blocks = options.functions;
    orc::attach(jit, std::move(chosen));
  }
  check(jit.addIRModule({std::move(module), std::move(context)}));
} catch (const Exception& cause) {
  refuse(options.path, cause);
}

Program::~Program() = default;

size_t Program::small_functions() const { return state_->small_functions; }

void Program::run(int argc, char** argv) {
  program_invocation_name = argv[0];
  program_invocation_short_name = basename(argv[0]);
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
