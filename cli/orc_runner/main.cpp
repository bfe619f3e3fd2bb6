// The half of `jitprobe orc` that needs LLVM:
//
//   orc_runner check|run [--functions GLOB]... [--exclude GLOB]... [--leave-out-small] [--blocks]
//                        [--counts-only] -- MODULE [ARG...]
//
// `check` compiles and runs nothing, so that most mistakes are found before there is a new trace.
#include <jitprobe/exception.h>

#include <cstdio>
#include <span>
#include <string_view>

#include "cli/orc_runner/program.h"

int main(int argc, char** argv) try {
  std::span<char*> rest(argv, argc);
  const auto take = [&]() -> std::string_view {
    if (rest.size() < 2) throw jitprobe::Exception("this program is for `jitprobe orc` to start");
    rest = rest.subspan(1);
    return rest[0];
  };
  const bool runs = take() == "run";
  jitprobe::cli::ProgramOptions options;
  for (std::string_view option = take(); option != "--"; option = take()) {
    if (option == "--blocks") options.blocks = true;
    if (option == "--counts-only") options.counts_only = true;
    if (option == "--leave-out-small") options.leaves_out_small = true;
    if (option == "--exclude") options.exclude.emplace_back(take());
    if (option == "--functions") options.functions.emplace_back(take());
  }
  options.path = take();

  jitprobe::cli::Program program(options);
  if (runs) program.run(static_cast<int>(rest.size()), rest.data());
  if (const size_t small = program.small_functions()) {
    std::fprintf(stderr,
                 "jitprobe: functions that are too small to time, and count as their callers: %zu; "
                 "--functions asks for any\n",
                 small);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jitprobe: %s\n", error.what());
  return 1;
}
