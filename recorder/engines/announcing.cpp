#include "recorder/engines/announcing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "runtime/installation.h"

namespace jitprobe::engines {
namespace {

struct Engine {
  const char* variable;
  std::string setting;
  std::string_view separator;
  /// If the variable has this, the user has decided. So too if a word of the command has an option.
  std::string_view decided;
  std::vector<std::string_view> options;
  std::vector<std::string> files;
};

std::vector<Engine> known_engines() {
  std::vector<Engine> engines = {
      // V8 also starts a log, which "+" makes a file without a name.
      {"DENO_V8_FLAGS",
       "--perf-basic-prof,--interpreted-frames-native-stack,--no-logfile-per-isolate,--logfile=+",
       ",",
       "-prof",
       {"--perf-prof", "--perf-basic-prof"},
       {"deno"}},
      {"ERL_AFLAGS", "+JPperf dump", " ", "+JPperf", {"+JPperf"}, {"beam"}},
      {"PYTHONPERFSUPPORT", "1", "", "", {"-Xperf"}, {"python", "libpython"}},
      // Node.js's own flags would leave a log in the current folder. Its preload looks for this.
      {"JITPROBE_ANNOUNCING", "1", "", "", {}},
  };
  const auto agent = installation_prefix() / "lib/jitprobe/jvm_agent.so";
  if (std::filesystem::exists(agent) && agent.native().find_first_of("\"=") == std::string::npos) {
    engines.push_back({"JAVA_TOOL_OPTIONS",
                       fmt::format("\"-agentpath:{}\" -XX:+PreserveFramePointer", agent.native()),
                       " ",
                       "jvm_agent.so",
                       {}});
  }
  return engines;
}

}  // namespace

std::vector<std::string> turn_on_announcing(const std::vector<std::string>& command) {
  std::string words;
  for (const std::string& word : command) words += word;
  std::vector<std::string> files;
  for (const Engine& engine : known_engines()) {
    const char* found = std::getenv(engine.variable);
    const std::string own = found != nullptr ? found : "";
    if ((!own.empty() && own.find(engine.decided) != std::string::npos) ||
        std::ranges::any_of(engine.options,
                            [&](auto option) { return words.find(option) != words.npos; })) {
      continue;
    }
    // The user's own come last, and so win.
    const std::string both =
        fmt::format("{}{}{}", engine.setting, own.empty() ? "" : engine.separator, own);
    setenv(engine.variable, both.c_str(), 1);
    files.insert(files.end(), engine.files.begin(), engine.files.end());
  }
  return files;
}

}  // namespace jitprobe::engines
