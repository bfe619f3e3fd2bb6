// A JIT that takes the steps that its arguments list, each as STEP or STEP=ARGUMENT.
#include <jitprobe/announce.h>
#include <jitprobe/jitprobe.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <map>
#include <thread>

#include "isa.h"

/// For a breakpoint.
extern "C" void stop_here() {}

namespace {

using namespace jitprobe;
using namespace jitprobe::test;
using Function = void (*)();
using Argument = const std::string&;

asmjit::JitRuntime runtime;
Function latest = nullptr;
FILE* own_map = nullptr;

void check(bool holds) {
  if (!holds) throw Exception("a step failed");
}

void shell(Argument command) { check(std::system(command.c_str()) == 0); }

/// Lines 70 and 3 of two files are sums, line 200 has the probes, and the return has no line.
Function make(Argument name, const std::function<void(MacroAssembler&)>& add_probes) {
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  isa::Assembler a(&code);
  MacroAssembler masm(a);
  std::vector<SourceLine> lines;
  const auto begin_line = [&](const char* file, uint32_t line) {
    lines.push_back({static_cast<uint32_t>(a.offset()), file, line});
  };
  const auto sum = [&](int count) {
    for (int i = 0; i < count; ++i) add(a, kResult, kResult);
  };
  begin_line("replaced.toy", 1);
  begin_line("main.toy", 70);
  sum(100);
  begin_line("main.toy", 200);
  add_probes(masm);
  sum(1);
  begin_line("library.toy", 3);
  sum(100);
  begin_line("", 0);
  return_to_caller(a);
  std::ranges::rotate(lines, lines.end() - 1);
  lines.push_back({1 << 20, "outside.toy", 1});

  Function function = nullptr;
  check(runtime.add(&function, &code) == asmjit::kErrorOk);
  register_code(reinterpret_cast<void*>(function), code.codeSize(), name, lines);
  std::printf("code %d %lx %zx\n", getpid(), reinterpret_cast<uintptr_t>(function),
              code.codeSize());
  return function;
}

void add_callback(MacroAssembler& masm) {
  masm.probe([](Context&) { stop_here(); });
}

void add_counts(MacroAssembler& masm) {
  for (int i = 0; i < 8; ++i) masm.count("tally");
}

Function finalized(Argument name) {
  asmjit::CodeHolder code;
  code.init(runtime.environment());
  isa::Assembler a(&code);
  MacroAssembler masm(a);
  add_callback(masm);
  return_to_caller(a);
  return masm.finalize<Function>(runtime, name);
}

void spin() {
  for (const clock_t end = clock() + (CLOCKS_PER_SEC / 5); clock() < end;) {
    for (int i = 0; i < 100'000; ++i) latest();
  }
}

/// The child takes the remaining steps.
void go_on_in_child() {
  if (fork() == 0) return;
  int status = 0;
  wait(&status);
  std::_Exit(status == 0 ? 0 : 1);
}

void make_in_threads(Argument name) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 25; ++i) finalized(name);
    });
  }
}

void reuse_descriptors(Argument path) {
  for (int fd = 3; fd < 32; ++fd) close(fd);
  for (int fd = 3; fd < 32; ++fd) check(open(path.c_str(), O_WRONLY | O_CREAT, 0600) == fd);
}

void lock(Argument path) { check(lockf(open(path.c_str(), O_WRONLY), F_TLOCK, 0) == 0); }

/// Unlike F_GETLK, this sees the locks of the process itself.
void check_lock(Argument path) {
  struct flock found{.l_type = F_WRLCK};
  check(fcntl(open(path.c_str(), O_WRONLY), F_OFD_GETLK, &found) == 0 && found.l_type == F_WRLCK);
}

void limit_files(Argument size) {
  const rlimit limit{std::stoul(size), std::stoul(size)};
  check(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

/// As V8 does it.
void write_own_map(Argument name) {
  if (own_map == nullptr) {
    own_map = std::fopen(("/tmp/perf-" + std::to_string(getpid()) + ".map").c_str(), "w");
  }
  std::fprintf(own_map, "1000 10 %s\n", name.c_str());
  std::fflush(own_map);
}

/// Finds the list as gdb does, and writes its newest file.
void save_symbol_file(Argument path) {
  const auto* descriptor = static_cast<const uintptr_t*>(
      dlvsym(RTLD_DEFAULT, "__jit_debug_descriptor", "JITPROBE_DEBUGGER"));
  const auto* entry = reinterpret_cast<const uintptr_t*>(descriptor[2]);
  std::ofstream(path) << std::string_view(reinterpret_cast<const char*>(entry[2]), entry[3]);
}

void run_in_llvm(Argument name) {
  using Run = void (*)(const char*, void (*)());
  reinterpret_cast<Run>(dlsym(RTLD_DEFAULT, "run_in_llvm"))(name.c_str(), stop_here);
}

void ask_as_the_manual_does(Argument /*none*/) {
#include "perf-and-gdb/perf-and-gdb.inc"
}

const std::map<std::string, std::function<void(Argument)>> steps = {
    {"ask-for-map", [](Argument) { check(jitprobe_announce_code_to(JITPROBE_PERF_MAP) == 0); }},
    {"ask-for-jitdump", [](Argument) { announce_code_to(Tool::jitdump); }},
    {"ask-for-gdb", ask_as_the_manual_does},
    {"make", [](Argument name) { latest = make(name, add_callback); }},
    {"make-counting", [](Argument name) { latest = make(name, add_counts); }},
    {"make-in-threads", make_in_threads},
    {"finalize", [](Argument name) { latest = finalized(name); }},
    {"release", [](Argument) { release(runtime, latest); }},
    {"run", [](Argument) { latest(); }},
    {"spin", [](Argument) { spin(); }},
    {"stop", [](Argument) { stop_here(); }},
    {"fork", [](Argument) { go_on_in_child(); }},
    {"shell", shell},
    {"let-attach", [](Argument) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); }},
    {"reuse-descriptors", reuse_descriptors},
    {"lock", lock},
    {"check-lock", check_lock},
    {"limit-files", limit_files},
    {"own-map", write_own_map},
    {"save-symbol-file", save_symbol_file},
    {"load", [](Argument path) { check(dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)); }},
    {"llvm", run_in_llvm},
};

}  // namespace

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::printf("process %d\n", getpid());
  std::vector<std::string> listed(argv + 1, argv + argc);
  if (listed.empty()) listed = {"make=my_function", "spin"};
  for (const std::string& step : listed) {
    const size_t equals = step.find('=');
    steps.at(step.substr(0, equals))(step.substr(equals + 1));
  }
} catch (const std::exception& error) {
  std::printf("caught: %s\n", error.what());
  return 1;
}
