#include "cli/support/messages.h"

#include <cstdio>
#include <string>

namespace jitprobe::cli {

void say(std::string_view message) {
  const std::string line = "jitprobe: " + std::string(message) + "\n";
  std::fputs(line.c_str(), stderr);
}

void show_warnings(const trace::Health& health) {
  for (const std::string& warning : trace::warnings(health)) say("warning: " + warning);
}

}  // namespace jitprobe::cli
