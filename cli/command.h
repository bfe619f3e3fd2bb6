// How a command describes itself. Only main.cpp knows the parser, which is slow to compile.
#pragma once

#include <jitprobe/exception.h>

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace jitprobe::cli {

/// Ends the command with exit status 2. Any other exception gives 1.
class UsageError : public Exception {
 public:
  using Exception::Exception;
};

struct Option {
  std::string names;       ///< "-o,--output", or "TRACE" for a positional argument
  std::string value_name;  ///< "FILE"
  std::string help;
  /// Gets each value as it is read, for options whose order counts.
  using Taker = std::function<void(const std::string&)>;
  /// A bool makes it a flag, and a vector lets it repeat. A string's value is its default.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*, Taker*>
      target;
  bool required = false;
  /// If set, the value may be left out and is then this. One that is given follows "=".
  std::string implied;
};

/// `run` owns what the pointers point to.
struct Command {
  std::string name;
  std::string summary;
  std::string usage;    ///< what follows the name: "[-o FILE] TRACE"
  std::string example;  ///< one or more whole command lines
  std::vector<Option> options;
  /// If set, takes the arguments that are meant for another program, exactly as they are.
  std::vector<std::string>* passed_on = nullptr;
  std::function<int()> run;  ///< returns the exit status; empty for a group of commands
  std::vector<Command> subcommands;
};

Command record_command();
Command orc_command();
Command print_command();
Command diff_command();
Command view_command();
Command report_command();
Command query_command();
Command metrics_command();
Command convert_command();
Command wasm_markers_command();
Command wasm_inspect_command();
Command wasm_instrument_command();

}  // namespace jitprobe::cli
