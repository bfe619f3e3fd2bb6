#pragma once

#include <filesystem>

namespace jitprobe {

/// The folder above that of the running command: where it is installed, or the build folder.
inline std::filesystem::path installation_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace jitprobe
