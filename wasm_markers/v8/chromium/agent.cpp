#include "wasm_markers/v8/chromium/agent.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <jitprobe/session.h>

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "wasm_markers/v8/capture.h"
#include "wasm_markers/v8/chromium/engine.h"
#include "wasm_markers/v8/messages.h"

namespace jitprobe::v8 {
namespace {

namespace fs = std::filesystem;

/// Nothing if Chromium makes a new one.
std::optional<fs::path> profile_of(ChromiumProcess browser) {
  if (const auto folder = browser.value("--user-data-dir=")) return *folder;
  if (browser.value("--headless")) return std::nullopt;
  if (const char* config = std::getenv("XDG_CONFIG_HOME")) return fs::path(config) / "chromium";
  if (const char* home = std::getenv("HOME")) return fs::path(home) / ".config/chromium";
  return std::nullopt;
}

/// A browser hands its pages to the one that holds its profile, and ends.
bool is_held_by_unrecorded_browser(const fs::path& profile) {
  std::error_code free;
  const std::string host_and_pid = fs::read_symlink(profile / "SingletonLock", free);
  if (free) return false;
  const std::string pid = host_and_pid.substr(host_and_pid.rfind('-') + 1);
  std::ostringstream maps;
  maps << std::ifstream(fmt::format("/proc/{}/maps", pid)).rdbuf();
  return !maps.view().empty() && maps.view().find("/chromium_agent.so") == std::string_view::npos;
}

void check_browser(ChromiumProcess browser) {
  if (!browser.has("--no-sandbox")) {
    throw Exception(
        "its sandbox keeps pages from the trace. To record them, pass --no-sandbox. A page that "
        "exploits a bug in Chromium then has all your rights, so open only pages that you trust");
  }
  if (const auto profile = profile_of(browser);
      profile && is_held_by_unrecorded_browser(*profile)) {
    throw Exception(
        "another already runs with its profile, and would open the pages; pass --user-data-dir "
        "with a new folder");
  }
}

}  // namespace

void jitprobe_start_in_chromium(ChromiumProcess process) {
  try {
    if (!is_recording()) return;
    if (process.is_browser()) check_browser(process);
    if (process.runs_pages_unsandboxed()) install_hooks(prepare_chromium_engine());
  } catch (const std::exception& error) {
    warn_of_loss(fmt::format("wasm marks are not recorded in this Chromium: {}", error.what()));
  }
}

}  // namespace jitprobe::v8
