// What `record` passes on to the programs that it runs, and what they can tell it in return.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <optional>

#include "runtime/format.h"

namespace jitprobe {

/// Holds the absolute path of the trace that a process and its children record into.
inline constexpr const char* kTraceVariable = "JITPROBE_TRACE";
/// Holds name patterns, one to a line. If it is set, only the sites that match one record.
inline constexpr const char* kOnlyVariable = "JITPROBE_ONLY";

/// Marks this process and all that descend from it as part of a run. The mark outlasts a cleared
/// environment, closed descriptors and setuid: it is the soft limit on file locks, which Linux has
/// not enforced since 2.4.25.
void mark_descendants(uint64_t run);
/// The part of a run's id that the mark holds.
uint64_t mark_of(uint64_t run);
std::optional<uint64_t> inherited_mark();

/// What a marked process sends to the recorder's socket if it has probes and can't record them.
struct StrayReport {
  int32_t error;  ///< an errno value, or 0 if it lacks kTraceVariable
  int32_t pid;
  format::TaskName name;
};

struct SocketAddress {
  sockaddr_un address;
  socklen_t size;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
};

SocketAddress address_for_strays(uint64_t mark);
void report_stray(uint64_t mark, const StrayReport& report);

/// 0 if it can't be told.
uint64_t own_pid_namespace();

}  // namespace jitprobe
