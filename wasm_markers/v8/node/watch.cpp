#include "wasm_markers/v8/node/watch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/node/launch.h"
#include "wasm_markers/v8/processes.h"
#include "wasm_markers/v8/support.h"

namespace jitprobe::v8 {
namespace {

// A preload that can't load the addon may not be allowed to write a file either, so it sends this
// process a signal. Should another process have the id by then, SIGURG does nothing to it.
constexpr const char* kRecorderVariable = "JITPROBE_RECORDER";
std::atomic<pid_t> node_without_addon = 0;

void listen_to_preloads() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int, siginfo_t* signal, void*) { node_without_addon = signal->si_pid; };
  sigaction(SIGURG, &action, nullptr);
  setenv(kRecorderVariable, std::to_string(getpid()).c_str(), 1);
}

std::vector<std::string> environment_of(pid_t pid) {
  std::ifstream file(fmt::format("/proc/{}/environ", pid));
  std::vector<std::string> variables;
  for (std::string variable; std::getline(file, variable, '\0');) variables.push_back(variable);
  return variables;
}

bool has_agent(const std::vector<std::string>& environment) {
  const auto options = std::ranges::find_if(environment, [](const std::string& variable) {
    return variable.starts_with("NODE_OPTIONS=");
  });
  return options != environment.end() && options->find(kPreload) != std::string::npos;
}

}  // namespace

NodeWatch::NodeWatch(const std::vector<std::string>& command)
    : agent_left_out_(forbids_agent(command)) {
  if (agent_left_out_) return;
  add_node_agent_to_environment();
  listen_to_preloads();
}

void NodeWatch::poll(const ReportLoss& report_loss) {
  if (agent_left_out_ && !std::exchange(told_of_options_, true)) {
    report_loss(
        "wasm marks are not recorded under --experimental-permission; leave it out, or use "
        "--permission --allow-addons in Node.js 22 or later");
  }
  if (!told_of_options_) look_for_replaced_options(report_loss);
  if (node_without_addon != 0 && !std::exchange(told_of_addon_, true)) {
    report_loss(fmt::format(
        "wasm marks are not recorded in Node.js process {} or its child{}",
        node_without_addon.load(),
        kCapturesMarks ? ", which could not load jitprobe's addon; leave out --no-addons and "
                         "--experimental-permission, and add --allow-addons to --permission"
                       : fmt::format("; {}", kUsePortableRecorder)));
  }
}

void NodeWatch::look_for_replaced_options(const ReportLoss& report_loss) {
  const std::vector<pid_t> earlier = std::exchange(without_environment_, {});
  for (const pid_t pid : self_and_descendants()) {
    if (program_of(pid) != "node") continue;
    const std::vector<std::string> environment = environment_of(pid);
    if (has_agent(environment)) continue;
    // A process that is starting or ending shows no environment, so that must be seen twice.
    if (environment.empty() && std::ranges::count(earlier, pid) == 0) {
      without_environment_.push_back(pid);
      continue;
    }
    const std::string reason = fmt::format(
        "wasm marks are not recorded in Node.js process {}, whose NODE_OPTIONS was replaced; pass "
        "it on, as in NODE_OPTIONS=\"$NODE_OPTIONS --more\"",
        pid);
    warn(reason);
    report_loss(reason);
    told_of_options_ = true;
    return;
  }
}

}  // namespace jitprobe::v8
