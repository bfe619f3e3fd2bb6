#include "runtime/clock_choice.h"

#include <cstdlib>
#include <fstream>
#include <string>

#include "machine.h"

namespace jitprobe {

format::Clock choose_clock(bool counter_is_invariant, std::string_view clock_sources) {
  // As a whole word: a hypervisor's source may have the counter's name within its own.
  const std::string words = " " + std::string(clock_sources) + " ";
  const bool kernel_trusts_it =
      clock_sources.empty() ||
      words.find(std::string(" ") + machine::kCounterName + " ") != std::string::npos;
  return counter_is_invariant && kernel_trusts_it ? format::Clock::counter
                                                  : format::Clock::monotonic;
}

format::Clock choose_clock() {
  const char* forced = std::getenv("JITPROBE_CLOCK");
  if (forced != nullptr && std::string_view(forced) == "monotonic") return format::Clock::monotonic;
  if (forced != nullptr && std::string_view(forced) == "counter") return format::Clock::counter;
  std::ifstream file("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  std::string sources;
  std::getline(file, sources);
  return choose_clock(machine::counter_is_invariant(), sources);
}

}  // namespace jitprobe
