// How `jitprobe record` gets its agent into Node.js.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::v8 {

/// From the prefix. The build tree and an installation have the same shape.
inline constexpr std::string_view kPreload = "lib/jitprobe/node_preload.cjs";

/// Extends NODE_OPTIONS, so that every Node.js that inherits this process's environment loads the
/// agent first. Other programs take no notice. Throws if the agent is missing.
void add_node_agent_to_environment();

/// Whether `command`, a shell script that it names or NODE_OPTIONS starts the permission model of
/// Node.js 20, which ends a process that may not read the agent.
bool forbids_agent(const std::vector<std::string>& command);

}  // namespace jitprobe::v8
