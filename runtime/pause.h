// How a process has `record --at` set its breakpoints in new code, before that runs. It calls no
// library, and so works before any is ready.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "runtime/environment.h"
#include "runtime/hit_safe.h"

namespace jitprobe::pausing {

/// Names the recorder's socket. It reads one address, and hangs up once it is done.
inline constexpr const char* kVariable = "JITPROBE_PAUSE";

/// In place of an address: all files that have been mapped so far.
inline constexpr uint64_t kFiles = 0;
/// Likewise: code that may have run already.
inline constexpr uint64_t kLateCode = UINT64_MAX;

inline SocketAddress address_of(const char* name) {
  SocketAddress made;
  made.address.sun_family = AF_UNIX;
  made.address.sun_path[0] = '\0';  // After a NUL, it is in no file system.
  size_t size = 1;
  for (; *name != '\0' && size < sizeof made.address.sun_path; ++size) {
    made.address.sun_path[size] = *name++;
  }
  made.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size);
  return made;
}

/// The code at this address is in the code log, and has not run. `name` is the value of kVariable,
/// or null.
inline void pause_for(uint64_t address, const char* name) {
  const long line =
      name != nullptr ? system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
  if (line < 0) return;
  const timeval patience = {.tv_sec = 10};
  system_call(SYS_setsockopt, line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  system_call(SYS_setsockopt, line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const SocketAddress to = address_of(name);
  while (system_call(SYS_connect, line, &to.address, to.size) == -EINTR) {
  }
  if (system_call(SYS_sendto, line, &address, sizeof address, MSG_NOSIGNAL, 0, 0) > 0) {
    while (system_call(SYS_read, line, &address, sizeof address) == -EINTR) {
    }
  }
  system_call(SYS_close, line);
}

inline void pause_for(uint64_t address) { pause_for(address, secure_getenv(kVariable)); }

}  // namespace jitprobe::pausing
