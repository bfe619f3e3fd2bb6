#include "recorder/strays.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "runtime/environment.h"

namespace jitprobe {
namespace {

constexpr int kMaxReports = 20;

std::string cause_of(int error) {
  if (error == 0) return fmt::format("its environment lacks {}", kTraceVariable);
  if (error == EACCES) return "it may not open the trace, as after setuid";
  if (error == ESTALE) return "another recording has taken the trace's name";
  if (error == EINVAL) return "its libjitprobe is of another version";
  return fmt::format("it can't open the trace: {}", std::strerror(error));
}

}  // namespace

Strays::Strays(uint64_t run)
    : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const SocketAddress address = address_for_strays(mark_of(run));
  std::ignore = bind(socket_, address.get(), address.size);
  mark_descendants(run);
}

Strays::~Strays() { close(socket_); }

std::vector<std::string> Strays::take_reports() {
  std::vector<std::string> lines;
  for (StrayReport report{};
       reported_ <= kMaxReports && recv(socket_, &report, sizeof report, 0) > 0; report = {}) {
    lines.push_back(reported_++ == kMaxReports
                        ? "yet more processes have probes, and were not recorded"
                        : fmt::format("process {} ({}) has probes, and was not recorded: {}",
                                      report.pid, format::text_of(report.name),
                                      cause_of(report.error)));
  }
  return lines;
}

}  // namespace jitprobe
