#pragma once

#include <filesystem>
#include <string_view>

#include "cli/support/child.h"

namespace jitprobe::cli {

/// Tells what the finished trace at `path` holds and lacks. The user knows it as `name`.
void show_summary(const std::filesystem::path& path, std::string_view name, ChildEnding ending,
                  bool was_sampled);

}  // namespace jitprobe::cli
