#include "runtime/clock_choice.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <tuple>

#include "machine.h"
#include "runtime/clock.h"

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
  const bool is_ordered = forced != nullptr && std::string_view(forced) == "ordered";
  std::ifstream file("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  std::string sources;
  std::getline(file, sources);
  const format::Clock clock = choose_clock(machine::counter_is_invariant(), sources);
  return is_ordered && clock == format::Clock::counter ? format::Clock::fenced_counter : clock;
}

void note_time_namespace() {
  // The child of a fork in a signal handler may come here, so it allocates nothing.
  std::array<char, 128> text{};
  const int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  std::ignore = read(fd, text.data(), text.size() - 1);
  close(fd);
  char* rest = text.data() + std::string_view("monotonic").size();
  const int64_t seconds = std::strtoll(rest, &rest, 10);
  const int64_t nanoseconds = std::strtoll(rest, &rest, 10);
  time_namespace_offset_ns = (seconds * 1'000'000'000) + nanoseconds;
}

}  // namespace jitprobe
