#include "wasm_markers/v8/node/launch.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "runtime/installation.h"

namespace jitprobe::v8 {
namespace {

namespace fs = std::filesystem;

constexpr std::streamsize kMaxScriptBytes = 1 << 16;

/// Empty unless `path` names a shell script.
std::string shell_script_at(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return {};
  std::ifstream file(path);
  std::string text(kMaxScriptBytes, '\0');
  text.resize(file.read(text.data(), kMaxScriptBytes).gcount());
  const bool names_shell = text.starts_with("#!") && text.find("sh") < text.find('\n');
  return names_shell || path.extension() == ".sh" ? text : "";
}

}  // namespace

void add_node_agent_to_environment() {
  const fs::path preload = installation_prefix() / kPreload;
  if (!fs::exists(preload)) {
    throw Exception(fmt::format("{} is missing; install jitprobe again", preload.string()));
  }
  std::ostringstream options;
  // Node.js undoes just what std::quoted does: double quotes, and backslashes inside them.
  options << "--require " << std::quoted(preload.string());
  if (const char* own = std::getenv("NODE_OPTIONS")) options << ' ' << own;
  setenv("NODE_OPTIONS", options.str().c_str(), 1);
}

bool forbids_agent(const std::vector<std::string>& command) {
  // A word may be a whole script, as after `sh -c`.
  const auto forbids = [](std::string_view word) {
    return word.find("--experimental-permission") != std::string_view::npos;
  };
  const char* options = std::getenv("NODE_OPTIONS");
  if (options != nullptr && forbids(options)) return true;
  return std::ranges::any_of(command, [&](const std::string& word) {
    return forbids(word) || forbids(shell_script_at(word));
  });
}

}  // namespace jitprobe::v8
