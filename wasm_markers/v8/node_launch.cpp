#include "wasm_markers/v8/node_launch.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <utility>

namespace jitprobe::v8 {
namespace {

namespace fs = std::filesystem;

/// From the prefix. The build tree and an installation have the same shape.
constexpr std::string_view kPreload = "lib/jitprobe/node_preload.cjs";

bool is_node_without_agent(pid_t pid) {
  std::error_code gone;
  if (fs::read_symlink(fmt::format("/proc/{}/exe", pid), gone).filename() != "node") return false;
  std::ifstream environment(fmt::format("/proc/{}/environ", pid));
  for (std::string variable; std::getline(environment, variable, '\0');) {
    if (variable.starts_with("NODE_OPTIONS=")) return variable.find(kPreload) == std::string::npos;
  }
  return true;
}

}  // namespace

std::vector<pid_t> self_and_descendants() {
  std::vector<pid_t> pids = {getpid()};
  for (size_t i = 0; i < pids.size(); ++i) {
    std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", pids[i]));
    for (pid_t child = 0; children >> child;) pids.push_back(child);
  }
  return pids;
}

void add_agent_to_environment() {
  const fs::path preload =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / kPreload;
  if (!fs::exists(preload)) {
    throw Exception(fmt::format("{} is missing; install jitprobe again", preload.string()));
  }
  std::ostringstream options;
  // Node.js undoes just what std::quoted does: double quotes, and backslashes inside them.
  options << "--require " << std::quoted(preload.string());
  if (const char* own = std::getenv("NODE_OPTIONS")) options << ' ' << own;
  setenv("NODE_OPTIONS", options.str().c_str(), 1);
}

std::optional<std::string> UnrecordedNodeWatch::poll() {
  if (warned_) return std::nullopt;
  std::vector<pid_t> found = self_and_descendants();
  std::erase_if(found, [](pid_t pid) { return !is_node_without_agent(pid); });
  // A process that is starting or ending shows no environment, so it must be found twice.
  const std::vector<pid_t> earlier = std::exchange(suspects_, std::move(found));
  const auto node = std::ranges::find_first_of(suspects_, earlier);
  if (node == suspects_.end()) return std::nullopt;
  warned_ = true;
  return fmt::format(
      "wasm marks are not recorded in Node.js process {}, whose NODE_OPTIONS was replaced; pass it "
      "on, as in NODE_OPTIONS=\"$NODE_OPTIONS --more\"",
      *node);
}

}  // namespace jitprobe::v8
