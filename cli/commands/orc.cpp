// jitprobe orc. LLVM is loaded only by the runner, a program of its own.
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

#include "cli/commands/record.h"
#include "machine.h"
#include "printer/escape.h"
#include "runtime/installation.h"

namespace jitprobe::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::string module;
  std::vector<std::string> functions;
  std::vector<std::string> exclude;
  bool blocks = false;
  bool counts_only = false;
  RecordOptions record;
  std::vector<std::string> passed_on;
};

fs::path find_runner() {
  if constexpr (machine::kArchitecture != format::Architecture::x86_64) {
    throw Exception("`jitprobe orc` is not ported to this processor; run it on x86-64");
  }
  fs::path runner = installation_prefix() / "lib/jitprobe/orc_runner";
  if (!fs::exists(runner)) {
    throw Exception(
        fmt::format("{} is missing. Install the package jitprobe-orc, or build jitprobe again "
                    "with LLVM 19 (llvm-19-dev on Debian)",
                    escaped(runner.native())));
  }
  return runner;
}

/// See cli/orc_runner/main.cpp.
std::vector<std::string> runner_command(const std::string& action, const Arguments& arguments) {
  std::vector<std::string> command = {find_runner(), action};
  for (const std::string& pattern : arguments.functions) {
    command.insert(command.end(), {"--functions", pattern});
  }
  if (arguments.functions.empty()) {
    command.insert(command.end(), {"--functions", "*", "--leave-out-small"});
  }
  for (const std::string& pattern : arguments.exclude) {
    command.insert(command.end(), {"--exclude", pattern});
  }
  if (arguments.blocks) command.emplace_back("--blocks");
  if (arguments.counts_only) command.emplace_back("--counts-only");
  command.insert(command.end(), {"--", arguments.module});
  command.insert(command.end(), arguments.passed_on.begin(), arguments.passed_on.end());
  return command;
}

/// If it can't, the runner has said why.
bool can_run(const Arguments& arguments) {
  constexpr int kLoaderFailed = 127;
  std::vector<std::string> command = runner_command("check", arguments);
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the status would be lost.
  pid_t pid = 0;
  if (const int error = posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environ)) {
    throw Exception(fmt::format("can't run {}: {}", escaped(command[0]), std::strerror(error)));
  }
  int status = 0;
  waitpid(pid, &status, 0);
  if (WIFSIGNALED(status)) {
    throw Exception(fmt::format("LLVM crashed while it read {} ({}); the file may be damaged",
                                escaped(arguments.module), strsignal(WTERMSIG(status))));
  }
  if (WEXITSTATUS(status) == kLoaderFailed) {
    throw Exception("`jitprobe orc` needs LLVM 19's library; install it (libllvm19 on Debian)");
  }
  return WEXITSTATUS(status) == 0;
}

int run_module(const Arguments& arguments) {
  prepare_to_record(arguments.record);
  if (std::error_code absent; fs::equivalent(arguments.module, arguments.record.output, absent)) {
    throw UsageError("-o names the module itself; choose another file for the trace");
  }
  if (!can_run(arguments)) return 1;
  Child child(runner_command("run", arguments));
  return record(arguments.record, child);
}

}  // namespace

Command orc_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = {
      {"MODULE", "", "LLVM IR with a main, as text or bitcode", &arguments->module, true},
      {"--functions", "GLOB",
       "Instrument these functions; by default, all that are large enough to time",
       &arguments->functions},
      {"--exclude", "GLOB", "Leave these functions out", &arguments->exclude},
      {"--blocks", "", "Also count the runs of their basic blocks", &arguments->blocks},
      {"--counts-only", "", "Only count their blocks, at nearly full speed",
       &arguments->counts_only}};
  std::ranges::move(options_for(arguments->record), std::back_inserter(options));
  return {.name = "orc",
          .summary = "Run LLVM IR in a JIT, and record its functions and blocks",
          .usage =
              "MODULE [--functions GLOB]... [--exclude GLOB]... [--blocks | --counts-only] "
              "[OPTIONS] [-- ARGS...]",
          .example =
              "clang-19 -O2 -g -c -emit-llvm program.c\n"
              "jitprobe orc program.bc --blocks --ring 64M -- input.txt",
          .options = std::move(options),
          .passed_on = &arguments->passed_on,
          .run = [arguments] { return run_module(*arguments); }};
}

}  // namespace jitprobe::cli
