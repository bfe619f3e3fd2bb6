// Has the engines that this process starts name their code, through their environment.
#pragma once

#include <string>
#include <vector>

namespace jitprobe::engines {

/// An engine whose variable or `command` decides the matter already is left alone. Returns how the
/// files of the others are named, by their start: the maps that those write are ours to remove.
std::vector<std::string> turn_on_announcing(const std::vector<std::string>& command);

}  // namespace jitprobe::engines
