#include "wasm_markers/v8/chromium/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "runtime/installation.h"
#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/processes.h"
#include "wasm_markers/v8/support.h"

namespace jitprobe::v8 {
namespace {

namespace fs = std::filesystem;

/// From the prefix. See stand_in.cpp.
constexpr std::string_view kStandInFolder = "lib/jitprobe/chromium";

bool is_chromium(pid_t pid) {
  constexpr std::array kNames = {"chromium", "chromium-headless-shell", "chrome",
                                 "chrome-headless-shell", "headless_shell"};
  return std::ranges::find(kNames, program_of(pid)) != kNames.end();
}

}  // namespace

void add_chromium_agent_to_environment() {
  // The stand-in must not make it seem that a missing library is there.
  if (!fs::exists(STOOD_IN_LIBRARY)) return;
  std::string path = installation_prefix() / kStandInFolder;
  // An empty entry would mean the working directory.
  if (const char* own = std::getenv("LD_LIBRARY_PATH"); own != nullptr && *own != '\0') {
    path += fmt::format(":{}", own);
  }
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);
}

void UnrecordedChromiumWatch::poll(const ReportLoss& report_loss) {
  if (warned_) return;
  for (const pid_t pid : self_and_descendants()) {
    if (recorded_.contains(pid) || !is_chromium(pid)) continue;
    // Chromium writes its title over its environment, so that tells nothing.
    std::ifstream maps(fmt::format("/proc/{}/maps", pid));
    bool has_c_library = false;
    for (std::string line; std::getline(maps, line);) {
      if (line.find(kStandInFolder) != std::string::npos) recorded_.insert(pid);
      has_c_library = has_c_library || line.find("/libc.so") != std::string::npos;
      // The stack comes last, so the process did not end while we read. The loader maps the
      // stand-in before the C library.
      if (line.ends_with("[stack]") && has_c_library && !recorded_.contains(pid)) warned_ = true;
    }
    if (warned_) {
      const std::string reason =
          fmt::format("wasm marks are not recorded in Chromium process {}; {}", pid,
                      kCapturesMarks ? "use Debian's chromium, and pass LD_LIBRARY_PATH on to it"
                                     : kUsePortableRecorder);
      warn(reason);
      report_loss(reason);
      return;
    }
  }
}

}  // namespace jitprobe::v8
