// The agent for Chromium.
#pragma once

#include <jitprobe/export.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

namespace jitprobe::v8 {

/// One of Chromium's processes, as its arguments describe it.
class ChromiumProcess {
 public:
  explicit ChromiumProcess(std::span<char*> arguments) : arguments_(arguments) {}

  [[nodiscard]] bool has(std::string_view flag) const {
    return std::ranges::find(arguments_, flag) != arguments_.end();
  }

  /// What follows `prefix` in the last argument that starts with it.
  [[nodiscard]] std::optional<std::string_view> value(std::string_view prefix) const {
    std::optional<std::string_view> found;
    for (const std::string_view argument : arguments_) {
      if (argument.starts_with(prefix)) found = argument.substr(prefix.size());
    }
    return found;
  }

  /// The first process, which starts the others and is never in a sandbox.
  [[nodiscard]] bool is_browser() const { return !value("--type="); }

  /// Renderers are forks of a zygote. A second zygote, for the GPU's process, runs no pages.
  [[nodiscard]] bool runs_pages_unsandboxed() const {
    if (!has("--no-sandbox")) return false;
    if (is_browser()) return has("--single-process");
    return has("--type=renderer") || (has("--type=zygote") && !has("--no-zygote-sandbox"));
  }

 private:
  std::span<char*> arguments_;
};

/// Starts capture in this process and its forks, or reports why it can't. Call it before `main`.
extern "C" JITPROBE_API void jitprobe_start_in_chromium(ChromiumProcess process);

}  // namespace jitprobe::v8
