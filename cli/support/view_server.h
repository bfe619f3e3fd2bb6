// Serves the viewer and one trace. A trace holds process memory, so it answers only on loopback, to
// its own origin, and under a path that can't be guessed.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace jitprobe::cli {

/// Calls `on_ready` with the page's address, and then serves until the process ends. With a port of
/// 0 the system picks one.
void serve_viewer(const std::filesystem::path& viewer, const std::filesystem::path& trace, int port,
                  const std::function<void(const std::string& url)>& on_ready);

}  // namespace jitprobe::cli
