#include "recorder/places/pauses.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <poll.h>

#include <random>

#include "runtime/installation.h"
#include "runtime/pause.h"

namespace jitprobe::places {
namespace {

/// A process sends its address as soon as it has connected.
constexpr int kLongestMessageMs = 1000;

bool has_input(int fd, int milliseconds) {
  pollfd asked = {.fd = fd, .events = POLLIN};
  return poll(&asked, 1, milliseconds) > 0;
}

void prepend(const char* variable, const std::string& setting) {
  const char* found = std::getenv(variable);
  const std::string own = found != nullptr ? found : "";
  setenv(variable, (own.empty() ? setting : setting + ":" + own).c_str(), 1);
}

void add_loader_agent() {
  const std::string agent = installation_prefix() / "lib/jitprobe/loader_agent.so";
  if (!std::filesystem::exists(agent) || agent.find_first_of(": ") != agent.npos) return;
  prepend("LD_PRELOAD", agent);
  // AddressSanitizer ends a program in which another library comes before its own.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace

Pauses::Pauses() : socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const std::string name = fmt::format("jitprobe/{}/{:x}", getpid(), std::random_device()());
  const SocketAddress address = pausing::address_of(name.c_str());
  if (bind(socket_.get(), address.get(), address.size) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    throw Exception(fmt::format("can't make a socket: {}", std::strerror(errno)));
  }
  setenv(pausing::kVariable, name.c_str(), 1);
  add_loader_agent();
}

std::deque<Pause> Pauses::wait(std::chrono::milliseconds longest) {
  std::deque<Pause> paused;
  if (!has_input(socket_.get(), static_cast<int>(longest.count()))) return paused;
  for (int fd = 0; (fd = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    Pause& pause = paused.emplace_back(fd);
    ucred peer{};
    socklen_t size = sizeof peer;
    // Anybody can connect, and another user must not hold us up.
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        has_input(fd, peer.uid == geteuid() ? kLongestMessageMs : 0) &&
        recv(fd, &pause.address, sizeof pause.address, MSG_DONTWAIT) > 0) {
      pause.pid = peer.pid;
    }
  }
  return paused;
}

}  // namespace jitprobe::places
