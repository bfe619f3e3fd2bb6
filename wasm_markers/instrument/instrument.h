// Puts marks into an existing module.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

enum class MarkForm : uint8_t { calls, metadata };

/// Whether the section of marks counts imported functions: V8 does not, the specification does.
enum class FunctionNumbering : uint8_t { v8, specification };

struct MarkAt {
  /// A pattern as for `InstrumentOptions::functions`.
  std::string function;
  /// From the start of the body, its locals included. 0 stands for the first instruction.
  uint32_t offset = 0;
  uint32_t id = 0;
};

struct InstrumentOptions {
  /// Names, globs or indices of the functions that become slices. With no other choice either,
  /// they are all that are large enough to time.
  std::vector<std::string> functions;
  /// These get no marks but those of `at`.
  std::vector<std::string> exclude;
  /// Calls and rounds are counted, and leave no events.
  bool counts_only = false;
  /// Marks each round of the loops in those functions, or in all if none is given.
  bool loops = false;
  std::vector<MarkAt> at;
  /// The values of each mark, as `--capture` lists them.
  std::string captures;
  /// Those that no mark has are then no error: a program has many modules.
  bool is_at_load = false;
  MarkForm form = MarkForm::calls;
  FunctionNumbering numbering = FunctionNumbering::v8;
};

struct Instrumented {
  std::vector<uint8_t> module;
  /// What was dropped or could not be marked, safe for a terminal.
  std::vector<std::string> messages;
};

/// Throws for a malformed module, and for options that mark nothing in it.
Instrumented instrument(Bytes bytes, const InstrumentOptions& options);

}  // namespace jitprobe::wasm
