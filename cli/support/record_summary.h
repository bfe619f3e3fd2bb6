#pragma once

#include <filesystem>
#include <string_view>

#include "cli/support/child.h"

namespace jitprobe::cli {

/// What a recording was after, beside the program's own probes and marks.
struct Sought {
  bool samples = false;
  bool places = false;
  bool wasm_functions = false;
};

/// Tells what the finished trace at `path` holds and lacks. The user knows it as `name`.
void show_summary(const std::filesystem::path& path, std::string_view name, ChildEnding ending,
                  Sought sought);

}  // namespace jitprobe::cli
