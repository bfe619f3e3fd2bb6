// A module of LLVM IR, run as a C library would run it had it been linked.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace jitprobe::cli {

struct ProgramOptions {
  std::string path;
  /// Without any, the JIT runs as it would without jitprobe.
  std::vector<std::string> functions;
  std::vector<std::string> exclude;
  bool leaves_out_small = false;
  bool blocks = false;
  bool counts_only = false;
};

class Program {
 public:
  /// Throws for all that can be known to be wrong without compiling.
  explicit Program(const ProgramOptions& options);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// How many have no slices for their size.
  size_t small_functions() const;

  /// Compiles and runs it, and exits as it does. Throws if it can't be compiled or linked.
  [[noreturn]] void run(int argc, char** argv);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jitprobe::cli
